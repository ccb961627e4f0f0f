//! Submitted programs, each in a folder of its own. Workers on one machine may share the cache.
//!
//! An entry is `NAME/manifest.json`, which is written last and locked by whoever uses the entry, and
//! the program's files below `NAME/files`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use archipel_core::figures::bytes;
use archipel_core::input::{is_hash, stays_inside};
use archipel_core::program::{Program, WITHHELD};
use archipel_sys::{User, create_private_folder, make_private, private_file};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::watched::WatchedProgram;
use super::{Evaluator, ProcessPool};

const MANIFEST: &str = "manifest.json";
/// A path may begin with so many `..`. The program's folder then lies that deep in its entry.
const MOST_PARENTS: usize = 8;

/// Where programs' files come from, each by its hash.
pub trait FileSource: Send + Sync {
    fn copy(&self, hash: &str, out: &mut dyn Write) -> io::Result<()>;

    fn size(&self, hash: &str) -> io::Result<u64>;
}

/// Each file's hash, by its path in the entry. As stored, it lacks the files that were withheld.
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
    #[error("the programs in use would pass its cache's {}. Raise --cache-mib", bytes(*.0))]
    Full(u64),
    #[error("it cannot use its cache: {0}")]
    Disk(#[from] io::Error),
}

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
    source: Arc<dyn FileSource>,
}

impl Cache {
    pub fn new(folder: &Path, most_bytes: u64, source: Arc<dyn FileSource>) -> io::Result<Self> {
        create_private_folder(folder)?;
        let cache = Self { folder: folder.canonicalize()?, most_bytes, source };
        let owner = User::owning(&cache.folder)?;
        if !owner.is_trusted() {
            return Err(io::Error::other(format!("{owner} owns it, and could swap its programs")));
        }
        // Earlier releases left these open, unless they had made the cache's folder themselves.
        cache.entries()?.iter().for_each(|entry| _ = make_private(&entry.folder));
        cache.lock_file().map(|_| cache)
    }

    fn lock_file(&self) -> io::Result<File> {
        private_file().append(true).create(true).open(self.folder.join("lock"))
    }

    /// It blocks while files travel.
    pub(crate) fn evaluator(
        &self,
        program: &Program,
        pool: &Arc<ProcessPool>,
    ) -> Result<Evaluator, CacheError> {
        let layout = Layout::of(program)?;
        let entry = self.folder.join(layout.name().map_err(io::Error::from)?);
        // One at a time, so that workers that share the cache fetch each file once.
        let lock = self.lock_file()?;
        lock.lock()?;
        let watch = |arrived: Manifest| {
            // Only the program itself adds files here.
            let mut program = Program { folders: Vec::new(), ..program.clone() };
            let arrived: BTreeSet<String> = arrived.into_values().collect();
            program
                .files
                .retain(|path, hash| Path::new(path).is_absolute() || arrived.contains(hash));
            WatchedProgram::new(program, &entry.join(&layout.start))
        };
        let is_sound = |watched: &WatchedProgram| {
            watched.revision().err().is_none_or(|changed| Path::new(&changed.path).is_absolute())
        };
        // In a folder that all may write to, another user could have put a program under this name.
        let is_own = User::owning(&entry).is_ok_and(|owner| owner == User::current());
        let watched = match read_manifest(&entry).filter(|_| is_own).map(watch).filter(is_sound) {
            Some(watched) => watched,
            None => {
                let filled = self.fill(&entry, &layout);
                let arrived = filled.inspect_err(|_| _ = fs::remove_dir_all(&entry))?;
                let text = serde_json::to_vec(&arrived).map_err(io::Error::from)?;
                fs::write(entry.join(MANIFEST), text)?;
                watch(arrived)
            }
        };
        watched.revision().map_err(|changed| CacheError::OwnFile(changed.path))?;
        let in_use = File::options().append(true).read(true).open(entry.join(MANIFEST))?;
        in_use.lock_shared()?;
        in_use.set_modified(SystemTime::now())?;
        Ok(Evaluator { _in_use: Some(in_use), ..Evaluator::new(watched.into(), program, pool) })
    }

    /// Returns the files that have arrived.
    fn fill(&self, entry: &Path, layout: &Layout) -> Result<Manifest, CacheError> {
        // What is there may be half fetched, or the program may have changed it.
        fs::remove_dir_all(entry)
            .or_else(|error| if entry.exists() { Err(error) } else { Ok(()) })?;
        fs::DirBuilder::new().mode(0o700).create(entry)?;
        let mut folders = layout.empty_folders.iter().chain([&layout.start]);
        folders.try_for_each(|folder| fs::create_dir_all(entry.join(folder)))?;
        let mut others: Vec<_> =
            self.entries()?.into_iter().filter(|other| other.folder != entry).collect();
        let unfetched = |path: &Path, error| {
            CacheError::Fetch(path.strip_prefix(&layout.start).unwrap_or(path).into(), error)
        };
        // Those that are here come first, before their entries make room for the rest.
        let (mut files, mut needed) = (Vec::new(), 0_u64);
        for (path, hash) in &layout.manifest {
            let copy = others.iter().find_map(|other| other.copy_of(hash));
            let size = match copy.as_ref().and_then(|copy| copy.metadata().ok()) {
                Some(copy) => copy.len(),
                // Where nothing could be deleted in vain, the question is not worth its time.
                None if others.is_empty() => 0,
                None => self.source.size(hash).map_err(|error| unfetched(path, error))?,
            };
            needed = needed.saturating_add(size);
            files.push((copy, path, hash));
        }
        files.sort_by_key(|(copy, ..)| copy.is_none());
        let in_use: u64 =
            others.iter().filter(|other| !other.is_free()).map(|other| other.bytes).sum();
        if needed.saturating_add(in_use) > self.most_bytes {
            return Err(CacheError::Full(self.most_bytes));
        }
        let (mut taken, mut arrived) =
            (others.iter().map(|other| other.bytes).sum(), Manifest::new());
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
                io::Result::Ok(format!("{:x}", writer.hasher.finalize()))
            };
            let is_copied = copy.is_some_and(|copy| {
                let copied = write(&|out| io::copy(&mut File::open(&copy)?, out).map(drop));
                copied.is_ok_and(|found| found == *hash)
            });
            if !is_copied {
                let fetched = write(&|out| self.source.copy(hash, out));
                let found = fetched.map_err(|error| unfetched(path, error))?;
                if found == format!("{:x}", Sha256::digest(WITHHELD)) {
                    fs::remove_file(&target)?;
                    continue;
                } else if found != *hash {
                    return Err(unfetched(path, io::Error::other("what arrived has another hash")));
                }
                tracing::info!(file = ?path.file_name().unwrap_or_default(), "fetched");
            }
            arrived.insert(path.clone(), hash.clone());
        }
        Ok(arrived)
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

/// Where a program's parts lie in its entry.
struct Layout {
    /// The folder in which it starts.
    start: PathBuf,
    manifest: Manifest,
    empty_folders: Vec<PathBuf>,
}

impl Layout {
    fn of(program: &Program) -> Result<Self, CacheError> {
        let empty_folders = (program.empty_folders.iter().map(Path::new))
            .filter(|path| path.is_relative() && path.file_name().is_some());
        let parents = |path: &Path| {
            path.components().take_while(|part| *part == Component::ParentDir).count()
        };
        let paths = program.portable_files().map(|(path, _)| path).chain(empty_folders.clone());
        let depth = paths.map(parents).max().unwrap_or(0).min(MOST_PARENTS);
        let folder = |depth: usize| {
            Path::new("files").join(std::iter::repeat_n("_", depth).collect::<PathBuf>())
        };
        let place = |path: &Path| {
            let rest: PathBuf = path.components().skip(parents(path)).collect();
            let depth = depth.checked_sub(parents(path)).filter(|_| stays_inside(&rest));
            depth.map(|depth| folder(depth).join(rest)).ok_or_else(|| CacheError::Path(path.into()))
        };
        let place_file = |(path, hash): (&Path, &str)| match is_hash(hash) {
            true => Ok((place(path)?, hash.to_owned())),
            false => Err(CacheError::Path(path.into())),
        };
        Ok(Self {
            start: folder(depth),
            manifest: program.portable_files().map(place_file).collect::<Result<_, _>>()?,
            empty_folders: empty_folders.map(place).collect::<Result<_, _>>()?,
        })
    }

    fn name(&self) -> serde_json::Result<String> {
        let text = serde_json::to_vec(&(&self.manifest, &self.empty_folders))?;
        Ok(format!("{:x}", Sha256::digest(text)))
    }
}

fn read_manifest(entry: &Path) -> Option<Manifest> {
    serde_json::from_slice(&fs::read(entry.join(MANIFEST)).ok()?).ok()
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
        let manifest = read_manifest(&folder);
        let used = fs::metadata(&path).and_then(|file| file.modified()).ok();
        Self { folder, bytes, used, manifest: manifest.unwrap_or_default() }
    }

    fn copy_of(&self, hash: &str) -> Option<PathBuf> {
        Some(self.folder.join(self.manifest.iter().find(|(_, known)| *known == hash)?.0))
    }

    fn is_free(&self) -> bool {
        let manifest = File::options().append(true).open(self.folder.join(MANIFEST));
        // Closing is not enough to unlock while a child that is just starting shares the descriptor.
        manifest.ok().is_none_or(|file| file.try_lock().is_ok() && file.unlock().is_ok())
    }

    /// Unless it is in use.
    fn remove(&self) -> bool {
        self.is_free() && fs::remove_dir_all(&self.folder).is_ok()
    }
}

/// Makes room as it writes, so that other entries lend their files for as long as possible.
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
            let full = || io::Error::other(CacheError::Full(self.most_bytes));
            let oldest = self.others.pop().ok_or_else(full)?;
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
