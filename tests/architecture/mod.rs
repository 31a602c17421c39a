//! The direction of imports, as `docs/architecture.md` describes it.

mod imports;

use imports::{Crate, Source};

const FEATURES: &str = "// Features.";

/// The groups of modules in the domain's `lib.rs`, lowest first, each with its heading.
fn layers() -> Vec<(&'static str, Vec<&'static str>)> {
    let layer = |group: &'static str| {
        let modules =
            group.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
        (group.lines().next().unwrap_or_default(), modules.collect())
    };
    include_str!("../../domain/src/lib.rs").split("\n\n").map(layer).collect()
}

#[test]
fn the_domain_imports_only_downwards_and_no_feature_imports_another() {
    let (domain, layers, mut wrong) = (Crate::read("domain/src"), layers(), vec![]);
    let rank = |module: &String| layers.iter().position(|(_, modules)| modules.contains(&&**module)).unwrap();
    assert!(layers.iter().any(|(heading, modules)| *heading == FEATURES && modules.contains(&"approvals")));
    for module in domain.0.keys().filter(|module| !module.is_empty()) {
        for used in domain.used_by(module).iter().filter(|used| used.first().is_some_and(|top| *top != module[0])) {
            let (ours, theirs) = (rank(&module[0]), rank(&used[0]));
            if theirs > ours || (theirs == ours && layers[ours].0 == FEATURES) {
                wrong.push(format!("{} uses {}", module.join("/"), used.join("/")));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_kernel_names_no_feature() {
    for (module, source) in
        Crate::read("domain/src").0.iter().filter(|(module, _)| module.starts_with(&["kernel".into()]))
    {
        let code = source.code.to_lowercase();
        for name in ["workitem", "work_item", "exception", "article", "step", "proposal", "job", "role", "ticket"] {
            assert!(!code.contains(name), "{module:?} names {name}");
        }
    }
}

/// Such a method could be called without an import, and so past the test above.
#[test]
fn nothing_outside_the_kernel_adds_methods_to_its_types() {
    for (module, source) in
        Crate::read("domain/src").0.iter().filter(|(module, _)| !module.starts_with(&["kernel".into()]))
    {
        for name in ["UnitOfWork", "SubjectState", "Features", "Subject ", "Event "] {
            assert!(!source.code.contains(&format!("impl {name}")), "{module:?} extends {name}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let folders = [
        "api/src",
        "broker/src",
        "contracts/src",
        "delivery/src",
        "domain/src",
        "ingest/src",
        "projections/src",
        "store/src",
        "src",
    ];
    let circles = folders.map(|folder| (folder, Crate::read(folder).circles()));
    let circles: Vec<_> = circles.iter().filter(|(_, circles)| !circles.is_empty()).collect();
    assert!(circles.is_empty(), "{circles:?}");
}

#[test]
fn a_circle_is_found_through_reexports_globs_and_paths() {
    let files = [
        ("", "mod a; mod b; mod c; mod d; pub use b::*; pub use c::C;"),
        ("a", "use crate::B; pub struct A(B);"),
        ("b", "pub struct B(crate::C);"),
        ("c", "use super::a; pub struct C(Box<a::A>);"),
        ("d", "use crate::{B, C};"),
    ];
    let source = |(name, text): (&str, _)| (name.split_whitespace().map(Into::into).collect(), Source::parse(text));
    assert_eq!(Vec::from_iter(Crate(files.map(source).into()).circles()), [["a", "b", "c"]]);
}

#[test]
fn resolvers_write_no_sql_and_reach_the_database_only_as_the_asker() {
    let api = Crate::read("api/src");
    for (module, source) in api.0.iter().filter(|(module, _)| module.starts_with(&["graphql".into()])) {
        // The one exception shows askers what their own commands have changed.
        let as_docket = (module.join("/") != "graphql/access").then_some("Asker::");
        for forbidden in ["$?", ".pool(", ".pool_for(", ".database", "Listing::new"].into_iter().chain(as_docket) {
            assert!(!source.code.contains(forbidden), "{module:?} has {forbidden}");
        }
    }
}
