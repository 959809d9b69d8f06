//! The pages that every contender works on.

use chaperone_tests::Site;

pub struct Pages {
    pub site: Site,
    pub form: String,
}

pub const FIELDS: [&str; 5] = ["name", "email", "street", "city", "phone"];

/// Puts each input on the page, as proof that it came.
const NEWS: &str = "<script>let clicks = 0; const tell = text => news.append(text + '. ');
    more.onclick = () => tell(`Clicks: ${++clicks}`); more.onmouseover = () => tell('Hovered'); onscroll = () => tell('Scrolled');
    addEventListener('focusin', ({target}) => tell(`Focused ${target.id}`));
    tell(`Came by ${performance.getEntriesByType('navigation')[0].type}`); console.log('Ready')</script>";

impl Pages {
    pub async fn serve() -> Self {
        let site = Site::http("127.0.0.1").await;
        site.folder("/python/", "/usr/share/doc/python3/html");
        let form = site.page("/form", &form("<div style='height: 90000px'></div>"));
        Self { site, form }
    }

    /// The form at the top of large pages: what else is there, and the address.
    pub fn crowded_forms(&self) -> [(&'static str, String); 3] {
        let card = |n| {
            format!(
                "<article><h3><a href=/item/{n}>Item {n}</a></h3><p>In stock <b>${n}.99</b></p><button>Compare</button></article>"
            )
        };
        let component = |n| format!("<x-card><template shadowrootmode=open>{}</template></x-card>", card(n));
        let field = |n| format!("<p><label>Answer {n} <input name=answer{n} value={n}></label>");
        let crowds: [(_, String); 3] = [
            ("1,500 cards", (0..1500).map(card).collect()),
            ("1,000 shadow roots", (0..1000).map(component).collect()),
            ("1,000 fields", (0..1000).map(field).collect()),
        ];
        crowds.map(|(name, crowd)| (name, self.site.page(&format!("/form/{}", name.replace(' ', "-")), &form(&crowd))))
    }

    /// A list of goods, with a link and a button in each row.
    pub fn table(&self, rows: usize) -> String {
        self.site.page(&format!("/table/{rows}"), &table(rows))
    }

    /// The same, changing all the time and out of sight, so that nothing that was read earlier serves.
    pub fn restless_table(&self, rows: usize) -> String {
        let script = "<script>setInterval(() => document.head.toggleAttribute('data-tick'), 50)</script>";
        self.site.page(&format!("/restless/{rows}"), &(table(rows) + script))
    }

    /// A page of Python's documentation.
    pub fn python(&self, name: &str) -> String {
        self.site.url(&format!("/python/{name}.html"))
    }
}

fn form(below: &str) -> String {
    let fields = FIELDS.map(|name| format!("<p><label>Your {name} <input id={name} name={name}></label>")).concat();
    format!(
        "<title>Form</title><h1>Contact</h1><form action=/results>{fields}
         <p><label>Size <select id=size><option>S<option>M</select></label> <label><input type=checkbox id=gift> Gift</label>
         <button id=go>Search</button></form>
         <button id=more>More</button><p id=news></p>{below}<p id=end>End</p>{NEWS}"
    )
}

fn table(rows: usize) -> String {
    let row = |n| format!("<tr><td><a href=/item/{n}>Item {n}</a><td>In stock<td>${n}.99<td><button>Compare</button>");
    format!("<table>{}</table>", (0..rows).map(row).collect::<String>())
}
