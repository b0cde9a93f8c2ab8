//! An agent keeps some settings by path: for each project, or for each file of hooks that the user
//! has reviewed. A sandbox's copy has those of its own project, under the paths that it sees.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::Value;

use super::Run;

impl Run {
    /// The text of the preference `name`, as the sandbox gets it.
    pub(super) fn for_this_project(&self, name: &str, mut text: String) -> String {
        if let Some(key) = self.project_tables.get(name) {
            text = self.without_other_projects(text, key);
        }
        for (outside, inside) in self.renamed_paths().iter().filter(|(from, to)| from != to) {
            text = with_keys_moved(text, outside, inside);
        }
        text
    }

    /// The entries of other projects have their MCP servers' keys.
    fn without_other_projects(&self, text: String, key: &str) -> String {
        let Ok(mut json) = serde_json::from_str::<Value>(&text) else { return text };
        let Some(projects) = json.get_mut(key).and_then(Value::as_object_mut) else { return text };
        let dir = &self.job.dir;
        let subfolder = dir.strip_prefix(&self.sandbox.root).unwrap_or(Path::new(""));
        let own = [dir, &self.source.join(subfolder), &self.project_root];
        projects.retain(|path, _| own.iter().any(|own| own.starts_with(path)));
        json.to_string()
    }

    /// What has another path inside.
    fn renamed_paths(&self) -> Vec<(PathBuf, PathBuf)> {
        let root = &self.sandbox.root;
        let home = self.job.home();
        let preferences = self.needs.preferences.iter();
        let mut paths: Vec<_> =
            preferences.map(|name| (self.users_path(name), home.join(name))).collect();
        if self.source != *root {
            paths.push((self.source.clone(), root.clone()));
            paths.push((self.project_root.clone(), root.clone()));
        }
        paths
    }
}

/// Changes the start of the quoted keys, in JSON or TOML, that are the path `from` or lie in it.
/// The rest of the text stays as it is, since the order of keys can matter.
fn with_keys_moved(text: String, from: &Path, to: &Path) -> String {
    let [from, to] = [from, to].map(|path| {
        let mut quoted = Value::from(path.to_string_lossy()).to_string();
        quoted.pop();
        quoted
    });
    let pattern = format!(r#"(\.?){}((?:[/:][^"\n]*)?")(\s*[:=])?"#, regex::escape(&from));
    let Ok(quoted_path) = Regex::new(&pattern) else { return text };
    let moved = |found: &Captures| {
        let key = format!("{to}{}", &found[2]);
        let after = found.get(3).map_or("", |after| after.as_str());
        let is_key = !found[1].is_empty() || !after.is_empty();
        // TOML refuses a key that comes twice.
        if is_key && !text.contains(&key) {
            format!("{}{key}{after}", &found[1])
        } else {
            found[0].to_owned()
        }
    };
    quoted_path.replace_all(&text, moved).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sandbox::tests::Scene;

    #[test]
    fn only_keys_are_moved_and_none_onto_another() {
        let moved = |text: &str| with_keys_moved(text.into(), "/a.b".as_ref(), "/c$1".as_ref());
        assert_eq!(moved(r#"{"/a.b" : 1, "/a.b/d": 2}"#), r#"{"/c$1" : 1, "/c$1/d": 2}"#);
        assert_eq!(moved("[t.\"/a.b:0\"]\n\"/a.b\" = 1"), "[t.\"/c$1:0\"]\n\"/c$1\" = 1");
        for text in [r#"{"k": ["/a.b"], "/a.bc": "/a.b", "/axb": 1}"#, "[t.\"/a.b\"]\n[t.\"/c$1\"]"]
        {
            assert_eq!(moved(text), text);
        }
    }

    #[test]
    fn a_copy_keeps_only_this_project_in_its_table_of_projects() {
        let mut scene = Scene::new("");
        scene.run.project_tables.insert("state.json".into(), "dirs".into());
        let project = scene.path("project").display().to_string();
        let state = json!({ "theme": "dark", "dirs": { &project: 1, "/other": 2 } }).to_string();
        let with = |entry| json!({ "theme": "dark", "dirs": { &project: entry } }).to_string();
        assert_eq!(scene.run.for_this_project("state.json", state.clone()), with(1));
        assert_eq!(scene.run.for_this_project("other.json", state.clone()), state);

        scene.run.source = "/other".into();
        let state = json!({ "theme": "dark", "dirs": { "/other": 2, "/third": 3 } });
        assert_eq!(scene.run.for_this_project("state.json", state.to_string()), with(2));
    }
}
