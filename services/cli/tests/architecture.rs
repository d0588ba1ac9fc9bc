//! Enforces the dependency rule that `docs/architecture.md` states.

#![cfg(test)]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use syn::{ItemUse, UseTree, visit::Visit};
use walkdir::WalkDir;

/// Crates that must not depend on certain others, although those stand above them in the table.
const KEPT_APART: [(&str, &[&str]); 2] = [
    ("shared/detect", &["formats", "models", "store"]),
    ("shared/http", &["formats", "models", "detect", "retrieval", "context"]),
];

/// Libraries whose types must not spread, each with the one crate that wraps it.
const WRAPPED: [(&str, &str); 5] = [
    ("actix-web", "shared/http"),
    ("candle-core", "shared/models"),
    ("qdrant-client", "shared/store"),
    ("qdrant-edge", "shared/store"),
    ("sqlx", "shared/store"),
];

/// The names that lead from a crate's root to a module or an item.
type ItemPath = Vec<String>;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The crates' folders, in the order of the table in the manual.
fn documented_crates() -> Vec<String> {
    let manual = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let folders = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    folders.filter(|folder| folder.starts_with("shared/") || folder.starts_with("services/")).map(Into::into).collect()
}

fn dependencies(folder: &str) -> Vec<String> {
    let manifest = fs::read_to_string(repository().join(folder).join("Cargo.toml")).unwrap();
    let manifest = config::File::from_str(&manifest, config::FileFormat::Toml);
    config::Config::builder()
        .add_source(manifest)
        .build()
        .unwrap()
        .get_table("dependencies")
        .unwrap()
        .into_keys()
        .collect()
}

#[test]
fn the_manual_lists_every_crate() {
    let in_folder = |parent: &'static str| {
        let entries = repository().join(parent).read_dir().unwrap();
        entries.map(move |entry| format!("{parent}/{}", entry.unwrap().file_name().display()))
    };
    let present: BTreeSet<String> = in_folder("shared").chain(in_folder("services")).collect();
    assert_eq!(BTreeSet::from_iter(documented_crates()), present);
}

#[test]
fn a_crate_depends_only_on_those_above_it_in_the_manual() {
    let crates = documented_crates();
    for (row, folder) in crates.iter().enumerate() {
        for dependency in dependencies(folder) {
            if let Some((_, wrapper)) = WRAPPED.iter().find(|(library, _)| *library == dependency) {
                assert_eq!(folder, wrapper, "only {wrapper} may use {dependency}");
            }
            let Some(name) = dependency.strip_prefix("factwarden-") else { continue };
            let is_above = crates[..row].iter().any(|above| above.ends_with(&format!("/{name}")));
            let is_kept_apart = KEPT_APART.iter().any(|(one, others)| one == folder && others.contains(&name));
            assert!(is_above && !is_kept_apart, "{folder} must not depend on {dependency}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles: Vec<String> = documented_crates()
        .iter()
        .filter_map(|folder| Some(format!("{folder}: {:?}", circle(&Modules::read(&repository().join(folder)))?)))
        .collect();
    assert_eq!(circles, [""; 0]);
}

#[test]
fn a_circle_is_found_through_a_re_export() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("src")).unwrap();
    let files =
        [("lib", "pub use b::B;"), ("a", "use crate::B;"), ("b", "fn f() { super::a::f() }"), ("c", "use crate::a;")];
    for (name, source) in files {
        fs::write(folder.path().join(format!("src/{name}.rs")), source).unwrap();
    }
    assert_eq!(circle(&Modules::read(folder.path())).unwrap(), ["a", "b"]);
}

/// The files that are in a circle or between two, if there are any.
fn circle(modules: &Modules) -> Option<Vec<String>> {
    let mut imports: BTreeMap<&ItemPath, BTreeSet<ItemPath>> =
        modules.paths.keys().map(|module| (module, modules.imported_by(module))).collect();
    loop {
        let before = imports.clone();
        imports.retain(|module, imported| {
            imported.iter().any(|other| before.contains_key(other)) && before.values().any(|all| all.contains(*module))
        });
        if imports.len() == before.len() {
            return (!imports.is_empty()).then(|| imports.keys().map(|module| module.join("::")).collect());
        }
    }
}

/// A crate's files, each with the paths that its source names.
struct Modules {
    paths: BTreeMap<ItemPath, Vec<ItemPath>>,
}

impl Modules {
    fn read(folder: &Path) -> Self {
        let (source, mut paths) = (folder.join("src"), BTreeMap::new());
        let files = WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
        for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
            let relative = file.strip_prefix(&source).unwrap().with_extension("");
            let names = relative.iter().map(|name| name.display().to_string());
            let module = names.filter(|name| !["lib", "main", "mod"].contains(&name.as_str())).collect();
            let mut named = NamedPaths::default();
            named.visit_file(&syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap());
            paths.insert(module, named.paths);
        }
        Self { paths }
    }

    /// A file may always use what its parent modules define, so those do not count.
    fn imported_by(&self, module: &ItemPath) -> BTreeSet<ItemPath> {
        let files = self.paths[module].iter().filter_map(|path| self.defining_file(module, path));
        files.filter(|file| !module.starts_with(file)).collect()
    }

    /// Follows a path from `module`, and through re-exports, to the file that defines its item.
    fn defining_file(&self, module: &[String], path: &[String]) -> Option<ItemPath> {
        let child = |module: &[String], name: &String| {
            Some([module, std::slice::from_ref(name)].concat()).filter(|child| self.paths.contains_key(child))
        };
        let (first, rest) = path.split_first()?;
        let mut current = match first.as_str() {
            "crate" => Vec::new(),
            "super" => module.split_last()?.1.to_vec(),
            _ => child(module, first)?,
        };
        for name in rest {
            let Some(inner) = child(&current, name) else {
                let is_parent =
                    self.paths.keys().any(|other| other.len() > current.len() && other.starts_with(&current));
                let mut exports = self.paths[&current].iter().filter(|it| is_parent && it.last() == Some(name));
                let export = exports.find(|it| it.len() > 1 && child(&current, &it[0]).is_some());
                return export.and_then(|it| self.defining_file(&current, it)).or(Some(current));
            };
            current = inner;
        }
        Some(current)
    }
}

#[derive(Default)]
struct NamedPaths {
    paths: Vec<ItemPath>,
}

impl NamedPaths {
    fn add(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|item| self.add(prefix, item)),
            UseTree::Name(name) => self.paths.push(with(&name.ident)),
            UseTree::Rename(rename) => self.paths.push(with(&rename.ident)),
            UseTree::Glob(_) => self.paths.push(prefix.to_vec()),
        }
    }
}

impl Visit<'_> for NamedPaths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// The only modules inside a file are its tests, and they are left out.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}
