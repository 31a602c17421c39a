//! Finds which source files of a crate use which others, through any re-exports.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use syn::{Item, UseTree, Visibility};

/// Such as `["approvals", "step"]`.
pub type Module = Vec<String>;

#[derive(Default)]
pub struct Source {
    /// Without comments.
    pub code: String,
    /// The path of each name that a `use` brings in.
    names: BTreeMap<String, Vec<String>>,
    globs: Vec<Vec<String>>,
    /// All that it mentions, other than to re-export it.
    paths: Vec<Vec<String>>,
}

pub struct Crate(pub BTreeMap<Module, Source>);

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter)).filter(|word| !word.is_empty())
}

impl Source {
    pub fn parse(text: &str) -> Self {
        let lines: Vec<_> = text.lines().map(|line| if line.trim().starts_with("//") { "" } else { line }).collect();
        let mut source = Self { code: lines.join("\n"), ..Self::default() };
        for item in syn::parse_file(text).unwrap().items {
            if let Item::Use(import) = item {
                source.add(vec![], &import.tree, !matches!(import.vis, Visibility::Inherited));
            }
        }
        let is_import = |statement: &&str| words(statement).take(3).any(|word| word == "use");
        // In an inline module of tests, `super` is the file itself.
        let outside_tests = source.code.split("\nmod tests {").next().unwrap();
        let mentioned = outside_tests.split(';').filter(|statement| !is_import(statement)).flat_map(words);
        source.paths.extend(
            mentioned.filter(|word| word.contains("::")).map(|path| path.split("::").map(Into::into).collect()),
        );
        source
    }

    fn add(&mut self, mut path: Vec<String>, tree: &UseTree, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(inner) => {
                return self.add([path, vec![inner.ident.to_string()]].concat(), &inner.tree, is_reexport);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|one| self.add(path.clone(), one, is_reexport));
            }
            UseTree::Glob(_) => {
                self.paths.extend((!is_reexport).then(|| path.clone()));
                return self.globs.push(path);
            }
            UseTree::Name(one) => (one.ident.to_string(), None),
            UseTree::Rename(one) => (one.ident.to_string(), Some(one.rename.to_string())),
        };
        path.extend((name != "self").then_some(name));
        self.paths.extend((!is_reexport).then(|| path.clone()));
        self.names.insert(alias.unwrap_or_else(|| path.last().unwrap().clone()), path);
    }
}

impl Crate {
    /// `folder` is relative to the workspace.
    pub fn read(folder: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let source = |file: PathBuf| {
            let name = file.strip_prefix(&root).unwrap().to_str()?.strip_suffix(".rs")?.to_owned();
            let module = name.split('/').filter(|part| !["mod", "lib"].contains(part)).map(Into::into).collect();
            Some((module, Source::parse(&std::fs::read_to_string(&file).unwrap())))
        };
        Self(files_in(&root).into_iter().filter_map(source).collect())
    }

    /// The other modules of this crate in which something that `module` mentions is defined.
    pub fn used_by(&self, module: &Module) -> BTreeSet<Module> {
        let used = self.0[module].paths.iter().filter_map(|path| self.resolve(module, path, true));
        used.filter(|other| other != module).collect()
    }

    fn resolve(&self, module: &Module, path: &[String], is_start: bool) -> Option<Module> {
        let (source, [first, rest @ ..]) = (&self.0[module], path) else { return Some(module.clone()) };
        let child = [&module[..], std::slice::from_ref(first)].concat();
        let imported = source.names.get(first).filter(|imported| imported.len() > 1);
        match (first.as_str(), imported) {
            ("crate", _) => self.resolve(&vec![], rest, false),
            ("super", _) => self.resolve(&module.split_last()?.1.to_vec(), rest, false),
            ("self", _) => self.resolve(module, rest, false),
            // A function or a macro may have its module's name.
            _ if self.0.contains_key(&child) && (imported.is_none() || !rest.is_empty()) => {
                self.resolve(&child, rest, false)
            }
            (_, Some(imported)) if imported[0] != *first || self.0.contains_key(&child) => {
                self.resolve(module, &[imported, rest].concat(), true)
            }
            _ if is_start => None,
            _ => {
                let defines = |other: &Module| {
                    !self.0[other].names.contains_key(first) && words(&self.0[other].code).any(|word| word == first)
                };
                let mut globbed = source.globs.iter().filter_map(|glob| self.resolve(module, glob, true));
                Some(globbed.find(defines).unwrap_or(module.clone()))
            }
        }
    }

    /// Each group of files that reach each other through their imports.
    pub fn circles(&self) -> BTreeSet<Vec<String>> {
        let uses: BTreeMap<_, _> = self.0.keys().map(|module| (module, self.used_by(module))).collect();
        let reach = |start: &Module| {
            let (mut reached, mut ahead) = (BTreeSet::new(), Vec::from_iter(&uses[start]));
            while let Some(next) = ahead.pop() {
                ahead.extend(uses[next].iter().filter(|_| !reached.contains(next)));
                reached.insert(next.clone());
            }
            reached
        };
        let reached: BTreeMap<_, _> = self.0.keys().map(|module| (module, reach(module))).collect();
        let circle = |module| {
            reached[module]
                .iter()
                .filter(|other| reached[other].contains(module))
                .map(|other| other.join("/"))
                .collect()
        };
        self.0.keys().map(circle).filter(|circle: &Vec<_>| !circle.is_empty()).collect()
    }
}
