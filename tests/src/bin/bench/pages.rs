//! The pages that every contender works on.

use chaperone_tests::Site;

pub struct Pages {
    pub site: Site,
    pub form: String,
}

pub const FIELDS: [&str; 5] = ["name", "email", "street", "city", "phone"];

impl Pages {
    pub async fn serve() -> Self {
        let site = Site::http("127.0.0.1").await;
        site.folder("/python/", "/usr/share/doc/python3/html");
        let fields = FIELDS.map(|name| format!("<p><label>Your {name} <input id={name} name={name}></label>")).concat();
        let form = site.page(
            "/form",
            &format!(
                "<title>Form</title><h1>Contact</h1><form action=/results>{fields}
                 <p><label>Size <select id=size><option>S<option>M</select></label> <label><input type=checkbox id=gift> Gift</label>
                 <button id=go>Search</button></form>
                 <button id=more onclick='clicks.textContent++'>More</button> <span id=clicks>0</span><div style='height: 90000px'></div>"
            ),
        );
        Self { site, form }
    }

    /// A page of Python's documentation.
    pub fn python(&self, name: &str) -> String {
        self.site.url(&format!("/python/{name}.html"))
    }
}
