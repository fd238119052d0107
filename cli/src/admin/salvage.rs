//! `fsck -move`: each run of readable blocks of a damaged file is copied to `/lost+found/PATH/0`, `1` and so on.

use minidfs_client::dfs::CreateOptions;
use minidfs_protocol::{
    DfsPath, Result,
    messages::namenode::{FileStatus, GetBlockLocations, LocatedBlock, Mkdirs, SetOwner},
};

use crate::shell::Shell;

pub async fn salvage(shell: &Shell, file: &FileStatus) -> Result<()> {
    let client = shell.session.dfs()?;
    let folder = DfsPath::root().join(&format!("lost+found{}", file.path))?;
    // Only the owner may look, whoever could reach the original.
    client.call(&Mkdirs::new(folder.parent().expect("it lies below /lost+found"))).await?;
    client.call(&Mkdirs { mode: 0o700, ..Mkdirs::new(folder.clone()) }).await?;
    client.call(&SetOwner { path: folder.clone(), owner: Some(file.owner.to_string()), group: None }).await?;
    let located =
        client.call(&GetBlockLocations { path: file.path.clone(), offset: 0, length: file.length, near: None }).await?;
    let is_lost = |block: &LocatedBlock| block.corrupt || block.locations.is_empty();
    for (index, run) in located.blocks.split(is_lost).filter(|run| !run.is_empty()).enumerate() {
        let end = run[0].offset + run.iter().map(|located| located.block.length).sum::<u64>();
        let mut reader = client.open_range(&file.path, run[0].offset..end).await?;
        let options = CreateOptions { overwrite: true, ..CreateOptions::default() };
        let mut writer = client.create(&folder.join(&index.to_string())?, &options).await?;
        while reader.position() < end.min(reader.len()) {
            writer.write_bytes(reader.read_chunk().await?).await?;
        }
        writer.close().await?;
    }
    Ok(())
}
