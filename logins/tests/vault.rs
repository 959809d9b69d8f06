#![cfg(test)]

use chaperone_audit::Database;
use chaperone_logins::{Entry, Holder, ImportError, KeySource, StorageState, Vault, VaultError, import};

const COOKIES: &str = "# Netscape HTTP Cookie File\r\n\r\n#HttpOnly_.Shop.example\tTRUE\t/\ttrue\t0\tsid\tplanted-session-1\r\n\
                       idp.example\tFALSE\t/\tFALSE\t4102444800\tsso\tplanted-provider\r\n";

async fn saved(folder: &tempfile::TempDir) -> (Vault, Database) {
    let database = Database::open(folder.path()).await.unwrap();
    let vault = Vault::new(&database, KeySource::File(folder.path().join("key")));
    vault
        .save_login("shop", &"https://www.shop.example/".parse().unwrap(), None, import(COOKIES).unwrap())
        .await
        .unwrap();
    (vault, database)
}

async fn open(vault: &Vault) -> Result<StorageState, VaultError> {
    vault.open(&vault.entry(Holder::Owner, "shop").await?).await
}

async fn sign_out(vault: &Vault, entry: &Entry) -> Result<(), VaultError> {
    vault.save_back(entry, &import(COOKIES).unwrap(), &StorageState::default()).await
}

#[tokio::test]
async fn only_the_sites_own_cookies_are_kept_and_none_in_the_clear() {
    let folder = tempfile::tempdir().unwrap();
    let (vault, _) = saved(&folder).await;
    let [cookie] = &open(&vault).await.unwrap().cookies[..] else { panic!("one cookie is the shop's") };
    assert_eq!(
        (&*cookie.domain, &*cookie.value, cookie.http_only, cookie.secure),
        (".shop.example", "planted-session-1", true, true)
    );
    for file in std::fs::read_dir(folder.path()).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("planted"));
    }
}

#[tokio::test]
async fn a_wrong_or_missing_key_destroys_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let ((vault, database), key) = (saved(&folder).await, folder.path().join("key"));
    let wrong = Vault::new(&database, KeySource::Given("ab".repeat(32).into()));
    assert!(matches!(open(&wrong).await, Err(VaultError::WrongKey(_))));
    assert!(matches!(wrong.create_profile("agent", "new").await, Err(VaultError::WrongKey(_))));
    let entry = vault.entry(Holder::Owner, "shop").await.unwrap();
    assert!(matches!(sign_out(&wrong, &entry).await, Err(VaultError::WrongKey(_))));

    std::fs::rename(&key, folder.path().join("aside")).unwrap();
    assert!(matches!(vault.create_profile("agent", "new").await, Err(VaultError::KeyUnreadable(..))) && !key.exists());
    std::fs::rename(folder.path().join("aside"), key).unwrap();
    assert_eq!(open(&vault).await.unwrap().cookies.len(), 1);
}

#[tokio::test]
async fn a_changed_record_does_not_open() {
    for change in ["UPDATE vault SET sealed = substr(sealed, 2)", "UPDATE vault SET url = 'https://other.example/'"] {
        let folder = tempfile::tempdir().unwrap();
        let (vault, database) = saved(&folder).await;
        sqlx::query(change).execute(&database.pool).await.unwrap();
        assert!(matches!(open(&vault).await, Err(VaultError::Damaged(_))));
        assert_eq!(vault.list().await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn an_old_session_saves_neither_over_a_renewal_nor_after_removal() {
    let folder = tempfile::tempdir().unwrap();
    let old = saved(&folder).await.0.entry(Holder::Owner, "shop").await.unwrap();
    let (vault, _) = saved(&folder).await;
    sign_out(&vault, &old).await.unwrap();
    assert_eq!(open(&vault).await.unwrap().cookies.len(), 1);
    vault.remove(Holder::Owner, "shop").await.unwrap();
    sign_out(&vault, &old).await.unwrap();
    assert!(vault.list().await.unwrap().is_empty());
}

#[tokio::test]
async fn two_sessions_keep_each_others_changes() {
    let folder = tempfile::tempdir().unwrap();
    let (vault, _) = saved(&folder).await;
    let (entry, before) = (vault.entry(Holder::Owner, "shop").await.unwrap(), open(&vault).await.unwrap());
    let (mut rotating, mut adding) = (before.clone(), before.clone());
    rotating.cookies[0].value = "rotated".into();
    adding.cookies.extend(import("shop.example\tFALSE\t/\tFALSE\t0\ttheme\tdark").unwrap().cookies);
    for after in [rotating, adding, StorageState::default()] {
        vault.save_back(&entry, &before, &after).await.unwrap();
    }
    let values: Vec<_> = open(&vault).await.unwrap().cookies.into_iter().map(|cookie| cookie.value).collect();
    assert_eq!(values, ["rotated", "dark"]);
}

#[test]
fn a_bad_file_names_its_line_and_quotes_nothing() {
    assert_eq!(import("# comment\nshop.example planted").err(), Some(ImportError::NotCookieLine(2)));
    assert!(matches!(import(r#"{"cookies": "planted"}"#), Err(ImportError::NotStorageState { line: 1, .. })));
    assert_eq!(import("").err(), Some(ImportError::Empty));
}

#[test]
fn settings_are_not_secrets_and_tokens_inside_json_are() {
    let state = r#"{"cookies": [], "origins": [{"origin": "https://a.example", "localStorage": [
        {"name": "theme", "value": "midnight"}, {"name": "t", "value": "PLANTED-VALUE"},
        {"name": "user", "value": "{\"name\": \"Jo-Buyer-Smith\", \"accessToken\": \"plantedtoken\"}"}]}]}"#;
    assert_eq!(import(state).unwrap().secrets(), ["PLANTED-VALUE", "plantedtoken"]);
}
