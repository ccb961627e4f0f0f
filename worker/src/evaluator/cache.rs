//! Submitted programs, each in a folder of its own. Workers on one machine may share the cache.
//!
//! An entry is `NAME/manifest.json`, which is written last and locked by whoever uses the entry, and
//! the program's files below `NAME/files`.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use archipel_core::figures::bytes;
use archipel_core::input::{is_hash, stays_inside};
use archipel_core::program::Program;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::watched::WatchedProgram;
use super::{Evaluator, ProcessPool};

const MANIFEST: &str = "manifest.json";
/// A path may begin with so many `..`. The program's folder then lies that deep in its entry.
const MOST_PARENTS: usize = 8;

/// Writes the file with this hash.
pub type FileSource = Arc<dyn Fn(&str, &mut dyn Write) -> io::Result<()> + Send + Sync>;

/// Each file's hash, by its path in the entry.
type Manifest = BTreeMap<PathBuf, String>;

#[derive(Debug, thiserror::Error)]
pub enum CacheError {
    #[error("the file `{0}` cannot travel: write `..` only at the start of its path")]
    Path(PathBuf),
    #[error("it cannot fetch the file `{0}`: {1}")]
    Fetch(PathBuf, io::Error),
    #[error(
        "its own `{0}` is missing or differs, and a file with an absolute path does not travel. Copy it beside the spec, or leave it out of `files`"
    )]
    OwnFile(String),
    #[error("it cannot use its cache: {0}")]
    Disk(#[from] io::Error),
}

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
    source: FileSource,
}

impl Cache {
    pub fn new(folder: &Path, most_bytes: u64, source: FileSource) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let cache = Self { folder: folder.canonicalize()?, most_bytes, source };
        cache.lock_file().map(|_| cache)
    }

    fn lock_file(&self) -> io::Result<File> {
        File::options().append(true).create(true).open(self.folder.join("lock"))
    }

    /// It blocks while files travel.
    pub(crate) fn evaluator(
        &self,
        program: &Program,
        pool: &Arc<ProcessPool>,
    ) -> Result<Evaluator, CacheError> {
        let (start, manifest) = lay_out(program)?;
        let text = serde_json::to_vec(&manifest).map_err(io::Error::from)?;
        let entry = self.folder.join(format!("{:x}", Sha256::digest(&text)));
        // One at a time, so that workers that share the cache fetch each file once.
        let lock = self.lock_file()?;
        lock.lock()?;
        let watch = || WatchedProgram::new(program.clone(), &entry.join(&start));
        let is_sound = |watched: &WatchedProgram| {
            watched.revision().err().is_none_or(|changed| Path::new(&changed.path).is_absolute())
        };
        let watched = match entry.join(MANIFEST).exists().then(watch).filter(is_sound) {
            Some(watched) => watched,
            None => {
                let filled = self.fill(&entry, &start, &manifest);
                filled.inspect_err(|_| _ = fs::remove_dir_all(&entry))?;
                fs::write(entry.join(MANIFEST), text)?;
                watch()
            }
        };
        watched.revision().map_err(|changed| CacheError::OwnFile(changed.path))?;
        let in_use = File::options().append(true).read(true).open(entry.join(MANIFEST))?;
        in_use.lock_shared()?;
        in_use.set_modified(SystemTime::now())?;
        Ok(Evaluator { _in_use: Some(in_use), ..Evaluator::new(watched.into(), program, pool) })
    }

    fn fill(&self, entry: &Path, start: &Path, manifest: &Manifest) -> Result<(), CacheError> {
        // What is there may be half fetched, or the program may have changed it.
        fs::remove_dir_all(entry)
            .or_else(|error| if entry.exists() { Err(error) } else { Ok(()) })?;
        fs::create_dir_all(entry.join(start))?;
        let mut others: Vec<_> =
            self.entries()?.into_iter().filter(|other| other.folder != entry).collect();
        let mut taken: u64 = others.iter().map(|other| other.bytes).sum();
        // Those that are here come first, before their entries make room for the rest.
        let mut files: Vec<_> = manifest
            .iter()
            .map(|(path, hash)| (others.iter().find_map(|other| other.copy_of(hash)), path, hash))
            .collect();
        files.sort_by_key(|(copy, ..)| copy.is_none());
        for (copy, path, hash) in files {
            let target = entry.join(path);
            fs::create_dir_all(target.parent().unwrap_or(entry))?;
            let mut write = |source: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
                let file = File::options()
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .mode(0o700)
                    .open(&target)?;
                let mut writer = CacheWriter {
                    file,
                    hasher: Sha256::new(),
                    taken: &mut taken,
                    others: &mut others,
                    most_bytes: self.most_bytes,
                };
                source(&mut writer)?;
                let is_right = format!("{:x}", writer.hasher.finalize()) == *hash;
                if is_right {
                    Ok(())
                } else {
                    Err(io::Error::other("what arrived has another hash"))
                }
            };
            let is_copied = copy.is_some_and(|copy| {
                write(&|out| io::copy(&mut File::open(&copy)?, out).map(drop)).is_ok()
            });
            if !is_copied {
                write(&|out| (self.source)(hash, out)).map_err(|error| {
                    CacheError::Fetch(path.strip_prefix(start).unwrap_or(path).into(), error)
                })?;
                tracing::info!(file = ?path.file_name().unwrap_or_default(), "fetched");
            }
        }
        Ok(())
    }

    /// The most recently used first. Nothing else in the folder is ever touched.
    fn entries(&self) -> io::Result<Vec<Entry>> {
        let found = fs::read_dir(&self.folder)?.flatten();
        let ours = found.filter(|found| {
            found.file_name().to_str().is_some_and(is_hash) && found.path().join("files").is_dir()
        });
        let mut entries: Vec<_> = ours.map(|found| Entry::read(found.path())).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        Ok(entries)
    }
}

/// The folder in which the program starts, and its files, both as paths in its entry.
fn lay_out(program: &Program) -> Result<(PathBuf, Manifest), CacheError> {
    let parents =
        |path: &Path| path.components().take_while(|part| *part == Component::ParentDir).count();
    let depth = program
        .portable_files()
        .map(|(path, _)| parents(path))
        .max()
        .unwrap_or(0)
        .min(MOST_PARENTS);
    let folder = |depth: usize| {
        Path::new("files").join(std::iter::repeat_n("_", depth).collect::<PathBuf>())
    };
    let place = |(path, hash): (&Path, &str)| {
        let rest: PathBuf = path.components().skip(parents(path)).collect();
        match depth.checked_sub(parents(path)).filter(|_| stays_inside(&rest) && is_hash(hash)) {
            Some(depth) => Ok((folder(depth).join(rest), hash.to_owned())),
            None => Err(CacheError::Path(path.into())),
        }
    };
    Ok((folder(depth), program.portable_files().map(place).collect::<Result<_, _>>()?))
}

struct Entry {
    folder: PathBuf,
    /// With whatever its program has written there.
    bytes: u64,
    used: Option<SystemTime>,
    manifest: Manifest,
}

impl Entry {
    fn read(folder: PathBuf) -> Self {
        let files =
            WalkDir::new(&folder).into_iter().flatten().filter(|found| found.file_type().is_file());
        let (path, bytes) = (
            folder.join(MANIFEST),
            files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum(),
        );
        let manifest = fs::read(&path).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let used = fs::metadata(&path).and_then(|file| file.modified()).ok();
        Self { folder, bytes, used, manifest: manifest.unwrap_or_default() }
    }

    fn copy_of(&self, hash: &str) -> Option<PathBuf> {
        Some(self.folder.join(self.manifest.iter().find(|(_, known)| *known == hash)?.0))
    }

    /// Unless it is in use.
    fn remove(&self) -> bool {
        let is_free = File::options()
            .append(true)
            .open(self.folder.join(MANIFEST))
            .ok()
            .is_none_or(|file| file.try_lock().is_ok());
        is_free && fs::remove_dir_all(&self.folder).is_ok()
    }
}

/// Makes room as it writes, since nothing tells a file's size before it has arrived.
struct CacheWriter<'a> {
    file: File,
    hasher: Sha256,
    /// The bytes in the cache.
    taken: &'a mut u64,
    others: &'a mut Vec<Entry>,
    most_bytes: u64,
}

impl Write for CacheWriter<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        while *self.taken + data.len() as u64 > self.most_bytes {
            let oldest = self.others.pop().ok_or_else(|| {
                io::Error::other(format!(
                    "the programs in use would pass its cache's {}. Raise --cache-mib",
                    bytes(self.most_bytes)
                ))
            })?;
            *self.taken -= if oldest.remove() { oldest.bytes } else { 0 };
        }
        *self.taken += data.len() as u64;
        self.hasher.update(data);
        self.file.write_all(data).map(|()| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
