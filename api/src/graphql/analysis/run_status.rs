use async_graphql::Enum;
use docket_projections::runs;

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "runs::Status")]
pub(super) enum RunStatus {
    Running,
    Finished,
    Failed,
    /// Its instance stopped. Nothing was harmed; start it again.
    Interrupted,
}
