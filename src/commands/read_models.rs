use clap::Args;
use docket_domain::Vocabulary;
use docket_projections::{fields::FieldFilter, rebuild, reports::ReportName};

use super::{
    opening::{name_and_value, session},
    output::{Format, print_rows, with_progress},
};
use crate::database;

#[derive(Args)]
pub struct Rebuild {
    #[arg(help = format!(
        "{} [default: all of these]. Or indexes: the deadlines, lookups and the log's sums, during which nothing can be written",
        rebuild::names()
    ))]
    projection: Option<String>,
}

impl Rebuild {
    pub async fn run(self) -> anyhow::Result<()> {
        if self.projection.as_deref() == Some("indexes") {
            let database = database::open().await?;
            with_progress("deriving", async |meter| docket_store::indexes::rederive(&database, meter).await).await?;
            println!("rebuilt the deadlines and lookups; docket serve sums up the log again in the background");
            return Ok(());
        }
        let (models, database) = (rebuild::named(self.projection.as_deref())?, database::open().await?);
        let position =
            with_progress("rebuilding", async |meter| rebuild::rebuild(&database, &models, meter).await).await?;
        let names: Vec<_> = models.iter().map(|model| model.name).collect();
        println!("rebuilt {} up to position {position}", names.join(", "));
        Ok(())
    }
}

#[derive(Args)]
pub struct Report {
    /// exceptions_by_week, time_to_solve, provider_scorecard, approval_cycle_time or slowest_roles
    #[arg(value_parser = ReportName::from_name)]
    name: ReportName,
    /// Only the work items with this value in an own field, as in region=West; it can be repeated
    #[arg(long = "field", value_name = "NAME=VALUE", value_parser = name_and_value)]
    fields: Vec<(String, String)>,
    #[command(flatten)]
    format: Format,
}

impl Report {
    pub async fn run(self) -> anyhow::Result<()> {
        let (session, given) =
            (session(&database::open().await?), self.fields.into_iter().map(|(name, value)| (name, value.into())));
        let table = self.name.read(&session, &FieldFilter::new(&session, given.collect()).await?).await?;
        Ok(print_rows(self.format, &table.columns, table.rows.into_iter().map(Into::into))?)
    }
}
