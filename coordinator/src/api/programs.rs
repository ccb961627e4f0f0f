//! Programs' files on their way from a client to the store, and from there to workers.

use std::io::{self, Read, Seek, SeekFrom};

use archipel_proto::{FetchFileRequest, FetchFileResponse, UploadFileRequest, UploadFileResponse};
use tokio::sync::mpsc;
use tonic::{Status, Streaming};

use crate::access::Access;
use crate::{Coordinator, Error};

/// Small enough that a thousand workers may fetch at once.
const PIECE_BYTES: u64 = 128 << 10;

pub async fn upload(
    coordinator: &Coordinator,
    access: Access,
    mut pieces: Streaming<UploadFileRequest>,
) -> Result<UploadFileResponse, Status> {
    let mut upload =
        coordinator.call(|coordinator| coordinator.queries.programs().upload()).await?;
    while let Some(piece) = pieces.message().await? {
        upload = coordinator.call(move |_| upload.append(&piece.data)).await?;
    }
    let finish = move |_: &Coordinator| {
        let withheld = upload.withhold_secret(&access)?;
        Ok::<_, Error>(UploadFileResponse { hash: upload.finish()?, withheld })
    };
    Ok(coordinator.call(finish).await?)
}

pub async fn fetch(
    coordinator: &Coordinator,
    FetchFileRequest { hash, offset, size_only }: FetchFileRequest,
) -> Result<mpsc::Receiver<Result<FetchFileResponse, Status>>, Error> {
    let mut file = coordinator
        .call(move |coordinator| coordinator.queries.programs().open(&hash))
        .await
        .ok_or(Error::NoFile)?;
    let (coordinator, (sender, receiver)) = (coordinator.clone(), mpsc::channel(1));
    tokio::spawn(async move {
        if size_only {
            let size = coordinator.call(move |_| file.metadata()).await;
            let reply = size.map(|file| FetchFileResponse { data: Vec::new(), size: file.len() });
            _ = sender.send(reply.map_err(|error| Status::data_loss(error.to_string()))).await;
            return;
        }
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
                    permit.send(Ok(FetchFileResponse { data, size: 0 }));
                }
                Err(error) => return permit.send(Err(Status::data_loss(error.to_string()))),
            }
        }
    });
    Ok(receiver)
}
