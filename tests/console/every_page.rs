//! Every page of the demo, for each scope and at both widths.

use std::collections::BTreeMap;

use super::{Browser, get};
use crate::{access::ROOT_FIELDS, support::*};

const CONSOLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/api/src/console");

/// Pages that some scopes can open without a link to them.
const UNLINKED: [&str; 3] = ["/person", "/roles", "/rules"];

/// Follows one link of each kind from the home page, and returns each address with its page.
async fn crawl(demo: &Demo, token: &str) -> BTreeMap<String, String> {
    let (mut ahead, mut kinds, mut pages) = (vec!["/".to_owned()], vec![], BTreeMap::new());
    for address in UNLINKED {
        ahead.extend(get(demo.url(), token, address).await.status().is_success().then(|| address.into()));
    }
    while let Some(address) = ahead.pop() {
        let response = get(demo.url(), token, &address).await;
        let (status, html) = (response.status(), response.text().await.unwrap());
        assert!(status == 200 && !html.contains(r#"role="alert""#), "{address}: {status} {html}");
        let html = html.replace("&#x2f;", "/").replace("&amp;", "&");
        for link in html.split("<a ").filter_map(|tag| tag.split_once("href=\"")?.1.split(['"', '#']).next()) {
            let (path, query) = link.split_once('?').unwrap_or((link, ""));
            let file = query.split('&').find(|field| field.starts_with("csv="));
            let first = if path == "/reports" { query } else { query.split('=').next().unwrap() };
            let kind = format!("{path} {}", file.unwrap_or(first));
            if link.starts_with('/') && !kinds.contains(&kind) {
                kinds.push(kind);
                ahead.insert(0, link.into());
            }
        }
        pages.insert(address, html);
    }
    pages
}

fn scopes_of_action(action: &str) -> &'static str {
    let actions = std::fs::read_to_string(format!("{CONSOLE}/actions.graphql")).unwrap();
    let text = actions.split("mutation ").find(|text| text.split(['(', ' ']).next() == Some(action)).unwrap();
    let field = text.split_once('{').unwrap().1.trim().split(['(', ' ']).next();
    ROOT_FIELDS.iter().find(|(_, call, _)| call.split(['(', ' ']).next() == field).unwrap().2
}

#[tokio::test]
async fn every_page_offers_only_what_the_scopes_allow_fits_the_screen_and_passes_axe() {
    let demo = Demo::start().await;
    let client = demo.client();
    let draft = client.ask("{ rules { source } }").await["source"].as_str().unwrap().replacen(r#""2h""#, r#""9m""#, 1);
    let draft = json!(draft.replace("article.amount > ", "article.amount > 1"));
    client.ask(&format!(r#"mutation {{ startBacktest(name: "Sooner", source: {draft}) {{ id }} }}"#)).await;
    becomes(json!([{ "status": "FINISHED" }]), || client.nodes("backtests", "status")).await;

    let me = client.ask("{ me { id } }").await["id"].take();
    for scopes in ALL_SCOPES.split(',').chain(["read,dispatch", "read,submit"]) {
        for (address, html) in crawl(&demo, &demo.token(me.as_str().unwrap(), scopes).await).await {
            assert!(!html.contains("There is no such"), "{scopes}: {address}");
            for action in html.split(r#"name="do" value=""#).skip(1).filter_map(|rest| rest.split('"').next()) {
                assert!(scopes.split(',').any(|scope| scopes_of_action(action).contains(scope)), "{scopes}: {action}");
            }
        }
    }

    let mut pages = crawl(&demo, &client.token).await;
    pages.retain(|address, _| !address.contains("csv="));
    for template in std::fs::read_dir(format!("{CONSOLE}/pages")).unwrap().map(|file| file.unwrap().path()) {
        let path = format!("/{}", template.file_stem().unwrap().display()).replace("/home", "/");
        let is_reached = pages.keys().any(|address| address.split('?').next() == Some(&path));
        assert!(is_reached || !std::fs::read_to_string(&template).unwrap().starts_with("{# query"), "{path}");
    }
    let mut faults = vec![];
    for screen in ["", "phone"] {
        let mut browser = Browser::with_token(demo.url(), &client.token, "/", screen).await;
        for address in pages.keys().map(String::as_str).chain(["/nowhere", "/exception?id=none", "/sign-in"]) {
            browser.does(json!([["open", address], ["freeze"]])).await;
            let found = browser.0.call(json!(["faults"])).await;
            faults.extend(found.as_array().unwrap().iter().map(|fault| format!("{screen} {address}: {fault}")));
        }
    }
    demo.stop().await;
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
