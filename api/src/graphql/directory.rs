//! Roles, people and delegations.

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};
use docket_domain::{
    PersonId, RoleId,
    Scope::{Admin, Approve, Read, Submit},
    Text, directory,
    directory::{ChangePerson, ChangeRole, Contact, PersonChange, RoleCommand},
    kernel::Subject,
};
use docket_projections::{
    approvals::ArticleView,
    directory::{PersonView, RoleView, people, roles},
};
use jiff::Timestamp;

use super::{
    access::{Access, Needs},
    approvals::Article,
    errors::{Answered, Failure},
    loaders::past,
    paging::{Paged, Paging, page, page_cost},
    scalars::{self, Decimal, optional_id, shown_id, shown_text, time},
};

#[derive(Default)]
pub(super) struct DirectoryQueries;

#[Object]
impl DirectoryQueries {
    /// A role that has, or once had, members.
    #[graphql(guard = "Needs([Read, Admin])")]
    async fn role(&self, context: &Context<'_>, id: ID, as_of: Option<Timestamp>) -> Answered<Option<Role>> {
        let id: RoleId = scalars::id(&id)?;
        let Some(as_of) = as_of else { return Ok(context.find(roles(Some(id))).await?.map(Role::from)) };
        let then = past(context, Subject::of(&id), time(as_of)?).await?;
        Ok(then.only::<directory::Role>().map(|role| RoleView::of(&id, role).into()))
    }

    /// Every role that has, or once had, members.
    #[graphql(guard = "Needs([Read, Admin])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn roles(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Role>> {
        page(context, roles(None), Paging { first, after, last, before }, Role::from).await
    }

    /// Someone's contact details and delegations.
    #[graphql(guard = "Needs([Admin])")]
    async fn person(&self, context: &Context<'_>, id: ID) -> Answered<Person> {
        Person::find(context, scalars::id(&id)?).await
    }

    /// Everyone who has contact details or delegations.
    #[graphql(guard = "Needs([Admin])", complexity = "page_cost(first.or(last), child_complexity)")]
    async fn people(
        &self,
        context: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        last: Option<i32>,
        before: Option<String>,
    ) -> Answered<Paged<Person>> {
        page(context, people(None), Paging { first, after, last, before }, Person::from).await
    }

    /// The caller's own contact details and delegations.
    #[graphql(guard = "Needs([Read, Approve, Submit])")]
    async fn me(&self, context: &Context<'_>) -> Answered<Person> {
        Person::find(context, context.asker().person.clone()).await
    }

    /// The articles that `removeRoleMember` would change, as they would be afterwards. Nothing is changed.
    #[graphql(guard = "Needs([Admin])", complexity = "10_000 + page_cost(None, child_complexity)")]
    async fn preview_role_removal(
        &self,
        context: &Context<'_>,
        role: ID,
        person_id: ID,
        facility_id: Option<ID>,
        region: Option<ID>,
        #[graphql(default, desc = "Without a facility, keeps the person's memberships for single facilities.")] exactly: bool,
    ) -> Answered<Vec<Article>> {
        let change = ChangeRole {
            role: scalars::id(&role)?,
            change: removal(exactly, membership(&person_id, facility_id, region)?),
            announce: true,
        };
        let preview = context
            .services()
            .store
            .preview(&[change.into()], context.asker(), |_, outcome| ArticleView::changed_in(outcome))
            .await??;
        Ok(preview.into_iter().flatten().map(Article::from).collect())
    }
}

#[derive(Default)]
pub(super) struct DirectoryMutations;

#[Object]
impl DirectoryMutations {
    /// Adds a member, for one facility, one region or all, or changes their limit. The role's pending and blocked steps are staffed again.
    #[graphql(guard = "Needs([Admin])")]
    async fn add_role_member(
        &self,
        context: &Context<'_>,
        role: ID,
        person_id: ID,
        facility_id: Option<ID>,
        #[graphql(desc = "One of the rule book's, in place of a facility.")] region: Option<ID>,
        #[graphql(desc = "The highest amount that they may decide. Without it, a member keeps any that they have.")]
        limit: Option<Decimal>,
        #[graphql(default, desc = "Lifts the limit.")] no_limit: bool,
    ) -> Answered<Role> {
        let member =
            directory::Membership { limit: limit.map(|limit| limit.0), ..membership(&person_id, facility_id, region)? };
        if no_limit && member.limit.is_some() {
            return Err(Failure::invalid("give either a limit or noLimit"));
        }
        change_role(context, &role, if no_limit { RoleCommand::Set(member) } else { RoleCommand::Add(member) }).await
    }

    /// Removes a member, from one facility or region, or wholly. The role's pending steps are reassigned, bypassed or held.
    #[graphql(guard = "Needs([Admin])")]
    async fn remove_role_member(
        &self,
        context: &Context<'_>,
        role: ID,
        person_id: ID,
        facility_id: Option<ID>,
        region: Option<ID>,
        #[graphql(default, desc = "Without a facility, keeps the person's memberships for single facilities.")] exactly: bool,
    ) -> Answered<Role> {
        change_role(context, &role, removal(exactly, membership(&person_id, facility_id, region)?)).await
    }

    /// Changes how someone is notified: yourself, or with `admin` anyone.
    #[graphql(guard = "Needs([Approve, Submit, Admin])")]
    async fn change_contact(&self, context: &Context<'_>, input: ContactInput) -> Answered<Person> {
        if input.email.as_deref().map(str::trim).is_some_and(|email| !email.is_empty() && !email.contains('@')) {
            return Err(Failure::invalid("email is not an address"));
        }
        let change = Contact {
            name: input.name.map(Text::from),
            email: input.email.map(Text::from),
            phone: input.phone.map(Text::from),
            push_token: input.push_token.map(Text::from),
            channels: input.channels.map(|channels| channels.into_iter().map(Into::into).collect()),
        };
        change_person(context, input.person_id, PersonChange::Contact(change)).await
    }

    /// Lets someone decide your steps for a period, as well as you. With `admin`, anyone's.
    #[graphql(guard = "Needs([Approve, Admin])")]
    async fn delegate(&self, context: &Context<'_>, input: DelegateInput) -> Answered<Person> {
        let (to, role) = (scalars::id(&input.to)?, optional_id(input.role)?);
        let (from, until) = (input.from.map(time).transpose()?, time(input.until)?);
        change_person(context, input.person_id, PersonChange::Delegate { to, role, from, until }).await
    }

    /// Ends one of your delegations now. With `admin`, anyone's.
    #[graphql(guard = "Needs([Approve, Admin])")]
    async fn end_delegation(&self, context: &Context<'_>, id: i32, person_id: Option<ID>) -> Answered<Person> {
        change_person(context, person_id, PersonChange::EndDelegation(id)).await
    }
}

fn removal(exactly: bool, member: directory::Membership) -> RoleCommand {
    if exactly { RoleCommand::RemoveExactly(member) } else { RoleCommand::Remove(member) }
}

fn membership(person: &str, facility: Option<ID>, region: Option<ID>) -> Answered<directory::Membership> {
    if facility.is_some() && region.is_some() {
        return Err(Failure::invalid("give either a facility or a region"));
    }
    Ok(directory::Membership {
        region: optional_id(region)?,
        ..directory::Membership::new(scalars::id(person)?, optional_id(facility)?)
    })
}

async fn change_role(context: &Context<'_>, role: &str, change: RoleCommand) -> Answered<Role> {
    let id: RoleId = scalars::id(role)?;
    context.request(ChangeRole { role: id.clone(), change, announce: true }).await?;
    Ok(context.find(roles(Some(id.clone()))).await?.unwrap_or(RoleView { id, memberships: vec![] }).into())
}

async fn change_person(context: &Context<'_>, named: Option<ID>, change: PersonChange) -> Answered<Person> {
    let person = optional_id(named)?.unwrap_or_else(|| context.asker().person.clone());
    context.request(ChangePerson { person: person.clone(), change }).await?;
    Person::find(context, person).await
}

/// People who decide the same steps.
#[derive(SimpleObject)]
struct Role {
    /// The name that rules use.
    id: ID,
    /// Everyone who belongs to it at any facility.
    members: Vec<ID>,
    /// The same, with their facilities.
    memberships: Vec<Membership>,
}

#[derive(SimpleObject)]
struct Membership {
    /// The member.
    person_id: ID,
    /// Null for a region, or for every facility.
    facility_id: Option<ID>,
    /// A group of facilities in the rule book.
    region: Option<ID>,
    /// The highest amount that they may decide.
    limit: Option<Decimal>,
}

impl From<RoleView> for Role {
    fn from(RoleView { id, memberships }: RoleView) -> Self {
        let shown = |held: &directory::Membership| Membership {
            person_id: ID::from(&held.person),
            facility_id: shown_id(&held.facility),
            region: shown_id(&held.region),
            limit: held.limit.map(Decimal),
        };
        let mut members: Vec<_> = memberships.iter().map(|held| ID::from(&held.person)).collect();
        members.dedup();
        Self { id: id.into(), members, memberships: memberships.iter().map(shown).collect() }
    }
}

/// How to reach someone, and who stands in for them.
#[derive(SimpleObject)]
struct Person {
    /// As in tokens, roles and messages.
    id: ID,
    /// For addressing email.
    name: Option<String>,
    /// For the channel EMAIL.
    email: Option<String>,
    /// For the channel SMS.
    phone: Option<String>,
    /// Whether there is a token for the channel PUSH.
    has_push_token: bool,
    /// Those chosen, else all that have an address.
    channels: Vec<Channel>,
    /// Those that are running or still to come.
    delegations: Vec<Delegation>,
}

#[derive(SimpleObject)]
struct Delegation {
    /// For `endDelegation`.
    id: i32,
    /// The delegate.
    to: ID,
    /// Null for all roles.
    role: Option<ID>,
    /// Its beginning.
    from: Timestamp,
    /// Its end.
    until: Timestamp,
}

impl Person {
    async fn find(context: &Context<'_>, person: PersonId) -> Answered<Self> {
        let found = context.find(people(Some(person.clone()))).await?;
        Ok(found.unwrap_or_else(|| PersonView::of(person.id().clone(), &Default::default())).into())
    }
}

impl From<PersonView> for Person {
    fn from(PersonView { id, name, email, phone, has_push_token, channels, delegations }: PersonView) -> Self {
        let shown = |given: &directory::Delegation| Delegation {
            id: directory::delegation_id(&id, given.id),
            to: ID::from(&given.to),
            role: shown_id(&given.role),
            from: given.from,
            until: given.until,
        };
        Self {
            id: ID::from(&id),
            name: shown_text(&name),
            email: shown_text(&email),
            phone: shown_text(&phone),
            has_push_token,
            channels: channels.into_iter().map(Into::into).collect(),
            delegations: delegations.iter().filter(|given| given.until > docket_store::now()).map(shown).collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "docket_domain::Channel")]
enum Channel {
    Email,
    Sms,
    Push,
}

/// What is left out stays as it is; an empty string clears.
#[derive(InputObject)]
struct ContactInput {
    /// The caller unless given.
    person_id: Option<ID>,
    /// For addressing email.
    name: Option<String>,
    /// For the channel EMAIL.
    email: Option<String>,
    /// For the channel SMS.
    phone: Option<String>,
    /// For the channel PUSH.
    push_token: Option<String>,
    /// The channels to use.
    channels: Option<Vec<Channel>>,
}

#[derive(InputObject)]
struct DelegateInput {
    /// Whose steps; the caller's unless given.
    person_id: Option<ID>,
    /// The delegate.
    to: ID,
    /// Only this role's steps; all unless given.
    role: Option<ID>,
    /// Now unless given.
    from: Option<Timestamp>,
    /// Its end.
    until: Timestamp,
}
