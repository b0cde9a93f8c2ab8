//! The user's config and agent files, as they are now. Reading them blocks.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::agent::Catalog;
use crate::config::{Config, InDoubt, Paths, Protection};

#[derive(Clone)]
pub struct Settings {
    paths: Arc<Paths>,
    /// As last read.
    catalog: Arc<Mutex<Arc<Catalog>>>,
}

impl Settings {
    pub fn load(paths: Arc<Paths>) -> Settings {
        let catalog = Arc::new(Catalog::load(&paths));
        Settings { paths, catalog: Arc::new(Mutex::new(catalog)) }
    }

    /// For settings that protect nothing. A mistake costs only its line.
    pub fn config(&self) -> Config {
        self.config_and_mistakes().0
    }

    pub fn config_and_mistakes(&self) -> (Config, Vec<String>) {
        let mut mistakes = Vec::new();
        let config = Config::load(&self.paths, &mut mistakes);
        (config, mistakes)
    }

    /// Fails if a mistake could concern a setting that gives this protection.
    pub fn config_for(&self, protection: Protection) -> Result<Config, InDoubt> {
        Config::load_for(&self.paths, protection)
    }

    /// Without the `[[chat]]` tables that have mistakes, and with those mistakes.
    pub fn config_for_chat(&self) -> Result<(Config, Vec<InDoubt>), InDoubt> {
        Config::load_for_chat(&self.paths)
    }

    /// The agents as they were last read. This does not block.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub fn reload_catalog(&self) -> Arc<Catalog> {
        let fresh = Catalog::load(&self.paths);
        // An unchanged catalog stays shared, with the rules that it has compiled.
        if *self.catalog() != fresh {
            *self.catalog.lock() = Arc::new(fresh);
        }
        self.catalog()
    }
}
