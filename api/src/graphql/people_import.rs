//! The directory from a spreadsheet.

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use docket_domain::{
    Scope::Admin,
    directory::{self, ImportPeople, fingerprint},
};

use super::{
    access::{Access, Needs},
    approvals::Article,
    errors::{Answered, Failure},
    paging::page_cost,
};
use crate::people_import::{PeopleImport, PeopleImportError, Preview};

#[derive(Default)]
pub(super) struct PeopleImportQueries;

#[Object]
impl PeopleImportQueries {
    /// What `importPeople` would do. Nothing is changed.
    #[graphql(guard = "Needs([Admin])", complexity = "50_000 + page_cost(None, child_complexity)")]
    async fn preview_people_import(
        &self,
        context: &Context<'_>,
        csv: String,
        #[graphql(default)] sync: bool,
    ) -> Answered<PeopleImportPreview> {
        let previewed = async {
            let import = PeopleImport::read(context.session(), csv.as_bytes(), sync).await?;
            Ok((import.preview(&context.services().store, context.session()).await?, import.warnings))
        };
        let (Preview { changes, articles }, warnings) = match previewed.await {
            Ok(found) => found,
            Err(error @ PeopleImportError::Store(_)) => return Err(error.into()),
            Err(mistake) => {
                return Ok(PeopleImportPreview { mistake: Some(mistake.to_string()), ..Default::default() });
            }
        };
        Ok(PeopleImportPreview {
            mistake: None,
            warnings,
            fingerprint: Some(fingerprint(&changes)),
            changes: changes.into_iter().map(Into::into).collect(),
            articles: articles.into_iter().map(Into::into).collect(),
        })
    }
}

#[derive(Default)]
pub(super) struct PeopleImportMutations;

#[Object]
impl PeopleImportMutations {
    /// Loads people, roles and limits from the text of a CSV file, all or nothing. It answers with the number of changes.
    #[graphql(guard = "Needs([Admin])", complexity = 50_000)]
    async fn import_people(
        &self,
        context: &Context<'_>,
        csv: String,
        #[graphql(default, desc = "Also ends every membership, of any role, that the file lacks.")] sync: bool,
        #[graphql(desc = "A preview's. Any other changes than it showed are then refused.")] fingerprint: Option<
            String,
        >,
    ) -> Answered<usize> {
        let import = PeopleImport::read(context.session(), csv.as_bytes(), sync).await?;
        Ok(context.request(ImportPeople { expected: fingerprint, ..import.command }).await?.len())
    }
}

impl From<PeopleImportError> for Failure {
    fn from(error: PeopleImportError) -> Self {
        match error {
            PeopleImportError::Rejected(rejection) => rejection.into(),
            PeopleImportError::Store(error) => error.into(),
            PeopleImportError::File(_) | PeopleImportError::NoRoles => Self::invalid(&error.to_string()),
        }
    }
}

/// What a file would change.
#[derive(Default, SimpleObject)]
struct PeopleImportPreview {
    /// Why it cannot be imported, with the lines.
    mistake: Option<String>,
    /// What may be a slip: unread columns, unknown roles and facilities, and ids that may be one person.
    warnings: Vec<String>,
    /// Removals first.
    changes: Vec<DirectoryChange>,
    /// Those under way that it would change, as they would be afterwards.
    articles: Vec<Article>,
    /// For `importPeople`.
    fingerprint: Option<String>,
}

/// Of one membership, or of one person's contact details.
#[derive(SimpleObject)]
struct DirectoryChange {
    /// What happens to it.
    kind: ChangeKind,
    /// Whose it is.
    person_id: ID,
    /// For people.
    what: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "directory::ChangeKind")]
enum ChangeKind {
    Remove,
    Change,
    Add,
}

impl From<directory::DirectoryChange> for DirectoryChange {
    fn from(change: directory::DirectoryChange) -> Self {
        Self { kind: change.kind.into(), person_id: change.person.into(), what: change.what }
    }
}
