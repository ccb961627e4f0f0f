//! Programs' files on their way from a client to the store, and from there to workers.

use std::io::{self, Read, Seek, SeekFrom};

use archipel_proto::{FetchFileRequest, FetchFileResponse, UploadFileRequest};
use tokio::sync::mpsc;
use tonic::{Status, Streaming};

use crate::{Coordinator, Error};

/// Small enough that a thousand workers may fetch at once.
const PIECE_BYTES: u64 = 128 << 10;

/// Returns the file's hash.
pub async fn upload(
    coordinator: &Coordinator,
    mut pieces: Streaming<UploadFileRequest>,
) -> Result<String, Status> {
    let mut upload =
        coordinator.call(|coordinator| Ok::<_, Error>(coordinator.programs().upload()?)).await?;
    while let Some(piece) = pieces.message().await? {
        upload = coordinator.call(move |_| upload.append(&piece.data)).await?;
    }
    Ok(coordinator.call(|_| upload.finish()).await.map_err(Error::from)?)
}

pub async fn fetch(
    coordinator: &Coordinator,
    FetchFileRequest { hash, offset }: FetchFileRequest,
) -> Result<mpsc::Receiver<Result<FetchFileResponse, Status>>, Error> {
    let mut file = coordinator
        .call(move |coordinator| coordinator.programs().open(&hash))
        .await
        .ok_or(Error::NoFile)?;
    let (coordinator, (sender, receiver)) = (coordinator.clone(), mpsc::channel(1));
    tokio::spawn(async move {
        let mut position = offset;
        while let Ok(permit) = sender.reserve().await {
            let read = move |_: &Coordinator| {
                let mut data = Vec::with_capacity(PIECE_BYTES as usize);
                file.seek(SeekFrom::Start(position))?;
                (&file).take(PIECE_BYTES).read_to_end(&mut data)?;
                io::Result::Ok((file, data))
            };
            match coordinator.call(read).await {
                Ok((_, data)) if data.is_empty() => return,
                Ok((rest, data)) => {
                    (file, position) = (rest, position + data.len() as u64);
                    permit.send(Ok(FetchFileResponse { data }));
                }
                Err(error) => return permit.send(Err(Status::data_loss(error.to_string()))),
            }
        }
    });
    Ok(receiver)
}
