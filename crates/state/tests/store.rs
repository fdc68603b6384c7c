//! What every store must do. PostgreSQL is tested where `SWYTCHCODE_TEST_STATE` names one.
#![allow(clippy::unwrap_used)]

use std::io::Write;
use std::sync::Arc;

use swytchcode_postgres::Database;
use swytchcode_state::{NEVER, Sqlite, Store, now};

/// Runs `test` on each kind of store. Each store that `open` gives is the same one, as another process would have it.
async fn on_each(name: &str, test: impl AsyncFn(&dyn Fn() -> Arc<dyn Store>)) {
    let folder = tempfile::tempdir().unwrap();
    test(&|| Arc::new(Sqlite::new(folder.path().join("state.db")))).await;
    let Ok(url) = std::env::var("SWYTCHCODE_TEST_STATE") else {
        // `eprintln!` would be captured.
        let skipped = format!("{name}: skipped on PostgreSQL, as SWYTCHCODE_TEST_STATE is not set\n");
        return std::io::stderr().write_all(skipped.as_bytes()).unwrap();
    };
    let url = format!("{url}?schema={name}_{}", std::process::id());
    test(&|| Database::at(&url, tempfile::tempdir().unwrap().path()).unwrap()).await;
}

#[tokio::test]
async fn only_committed_and_unexpired_records_are_seen() {
    on_each("seen", async |open| {
        let store = open();
        let mut change = store.begin("").await.unwrap();
        for (key, expires_at) in [("b", NEVER), ("a", now() + 600_000), ("old", change.now())] {
            change.put("space", key, key, expires_at).await.unwrap();
        }
        change.commit().await.unwrap();
        let mut dropped = store.begin("").await.unwrap();
        dropped.put("space", "dropped", "", NEVER).await.unwrap();
        assert_eq!(dropped.get("space", "dropped").await.unwrap().unwrap(), "");
        drop(dropped);
        for (key, expected) in [("a", Some("a")), ("old", None), ("dropped", None)] {
            assert_eq!(store.peek("space", key).await.unwrap().as_deref(), expected);
        }
        let mut lapsed = store.begin("").await.unwrap();
        lapsed.put("lapsed", "a", "", 1).await.unwrap();
        lapsed.commit().await.unwrap();
        for (space, expected) in [("space", true), ("lapsed", false), ("spac", false)] {
            assert_eq!(store.has_any(space).await.unwrap(), expected);
        }

        let mut change = store.begin("").await.unwrap();
        assert_eq!(change.list("space").await.unwrap(), [("a".into(), "a".into()), ("b".into(), "b".into())]);
        assert_eq!(change.get("space", "old").await.unwrap(), None);
        assert_eq!(change.get("other", "a").await.unwrap(), None);
        assert_eq!(change.take_before("space", "b").await.unwrap(), ["a"]);
        assert_eq!(change.count("space").await.unwrap(), 1);
        assert!(change.delete("space", "b").await.unwrap() && !change.delete("space", "b").await.unwrap());
        change.commit().await.unwrap();
        assert_eq!(store.begin("").await.unwrap().count("space").await.unwrap(), 0);
    })
    .await;
}

#[tokio::test]
async fn any_text_is_kept_and_sorts_by_its_bytes() {
    on_each("text", async |open| {
        let texts = ["\0", "'; --", "B", "a", "{schema}", "é", "😀"];
        let mut change = open().begin("\0'").await.unwrap();
        for text in texts.iter().rev() {
            change.put("z\0", text, "replaced", NEVER).await.unwrap();
            change.put("z\0", text, text, NEVER).await.unwrap();
        }
        change.commit().await.unwrap();
        let mut change = open().begin("").await.unwrap();
        assert_eq!(change.list("z\0").await.unwrap(), texts.map(|text| (text.to_owned(), text.to_owned())));
        let page = change.scan(("z\0", "B"), 2).await.unwrap();
        assert_eq!(
            page.iter().map(|row| (&*row.key, row.expires_at)).collect::<Vec<_>>(),
            [("a", NEVER), ("{schema}", NEVER)]
        );
    })
    .await;
}

#[tokio::test]
async fn transactions_of_one_scope_lose_no_update() {
    on_each("scope", async |open| {
        let mut racers = tokio::task::JoinSet::new();
        for store in (0..4).map(|_| open()).flat_map(|store| std::iter::repeat_n(store, 25)) {
            racers.spawn(async move {
                let mut change = store.begin("tenant").await.unwrap();
                let count: u32 = change.read("space", "count").await.unwrap().unwrap_or_default();
                tokio::task::yield_now().await;
                change.write("space", "count", &(count + 1), NEVER).await.unwrap();
                change.commit().await.unwrap();
            });
        }
        racers.join_all().await;
        assert_eq!(open().peek("space", "count").await.unwrap().unwrap(), "100");
    })
    .await;
}
