//! The newest change that this server has seen, kept in its data folder. At its next start, that
//! shows whether the database has been put back to an earlier state meanwhile.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use cadastre_model::json;
use cadastre_store::{Store, Watermark};

const FILE: &str = "last-seen.json";
const SAVE_INTERVAL: Duration = Duration::from_millis(100);

pub fn load(data_dir: &Path) -> Option<Watermark> {
    json::parse(&fs::read(data_dir.join(FILE)).ok()?).ok()
}

/// It is only further evidence, so a folder that cannot be written stops nothing.
pub fn save(data_dir: &Path, newest: Watermark) {
    let replace = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(data_dir)?;
        draft.write_all(json::text(&newest).as_bytes())?;
        Ok(draft.persist(data_dir.join(FILE)).map(drop)?)
    };
    if let Err(error) = replace() {
        tracing::debug!(%error, "cannot save {FILE}");
    }
}

/// Never ends.
pub async fn keep_up(data_dir: PathBuf, store: Store) {
    loop {
        let newest = store.watermark();
        let folder = data_dir.clone();
        drop(tokio::task::spawn_blocking(move || save(&folder, newest)).await);
        tokio::time::sleep(SAVE_INTERVAL).await;
        store.changed_since(newest.revision).await;
    }
}
