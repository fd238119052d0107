//! The last operand of a copy or a move. A folder receives the sources; anything else names the one copy.

use minidfs_protocol::Result;

use crate::shell::{
    Shell,
    args::Args,
    items::{Entry, FILE_EXISTS, Item, NO_SUCH_FILE, NOT_A_DIRECTORY, Side, path_error},
};

pub struct Destination {
    pub item: Item,
    /// It was written like `new/`, which can only be a folder.
    must_be_folder: bool,
}

impl Destination {
    /// Takes it off the operands. With only one of those, it is the working folder.
    pub async fn take_from(shell: &Shell, args: &mut Args, side: Side) -> Result<Self> {
        let text = if args.operands.len() > 1 { args.operands.pop() } else { None }.unwrap_or_else(|| ".".to_owned());
        let mut found = match side {
            Side::Local => vec![shell.item(&text, side).await?],
            Side::Cluster => shell.matches(&text, side).await?,
        };
        match found.len() {
            0 => Err(path_error(&text, NO_SUCH_FILE)),
            1 => Ok(Self {
                item: found.remove(0),
                must_be_folder: matches!(text.rsplit('/').next(), Some("" | "." | "..")),
            }),
            _ => Err(path_error(&text, "Too many matches")),
        }
    }

    pub async fn check(&self, source_count: usize, overwrite: bool) -> Result<()> {
        let item = &self.item;
        match &item.status {
            Some(status) if status.is_folder => Ok(()),
            Some(_) if source_count > 1 => Err(path_error(&item.shown, NOT_A_DIRECTORY)),
            Some(_) if overwrite => Ok(()),
            Some(_) => Err(path_error(&item.shown, FILE_EXISTS)),
            None if source_count > 1 => item.clone().existing().map(drop),
            None if self.must_be_folder => Err(item.no_place()),
            None => item.require_parent().await,
        }
    }

    pub async fn target_of(&self, source: &Entry) -> Result<Item> {
        let mut target = self.item.clone();
        if target.is_folder() {
            target = target.child(source.path().name())?.looked_up().await?;
        }
        if source.status.is_folder && target.path.starts_with(source.path()) {
            let (to, trouble) = match target.path == *source.path() {
                true => (target.path.uri(), "are identical"),
                false => (target.shown, "is a subdirectory of itself"),
            };
            return Err(path_error(&format!("{}' to `{to}", source.shown), trouble));
        }
        Ok(target)
    }
}
