//! The browser language. Each command is defined here once; every interface and the reference are views of this.

use chaperone_browser::{Chord, Target};
use clap::{Args, Parser, Subcommand, ValueEnum};

#[derive(Debug, Clone, Parser)]
#[command(name = "", no_binary_name = true, disable_help_subcommand = true)]
pub enum Command {
    /// Go to a URL, and return once the page is usable
    #[command(visible_aliases = ["goto", "navigate"])]
    Open {
        url: String,
        /// Start the session signed in, with one of the owner's logins
        #[arg(long, value_name = "NAME")]
        login: Option<String>,
        /// Start the session with the agent's own profile of this name, which keeps its cookies and storage
        #[arg(long, value_name = "NAME", conflicts_with = "login")]
        keep: Option<String>,
        /// Start the session with a window
        #[arg(long)]
        headed: bool,
    },
    /// Go to the previous page
    Back,
    /// Go to the next page
    Forward,
    /// Load the page again
    Reload,
    /// End the session
    #[command(aliases = ["quit", "exit"])]
    Close,

    /// List the page's text and controls, each control with a ref
    Snapshot(Snapshot),

    /// Click
    Click { target: Target },
    /// Click twice
    Dblclick { target: Target },
    /// Move the mouse over an element
    Hover { target: Target },
    /// Give an element the focus
    Focus { target: Target },
    /// Make sure that a checkbox, radio button or switch is on
    Check { target: Target },
    /// Make sure that a checkbox or switch is off
    Uncheck { target: Target },
    /// Scroll an element to the middle of the screen
    #[command(alias = "scrollinto")]
    Scrollintoview { target: Target },
    /// Replace a field's text
    Fill {
        target: Target,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Add to a field's text, key by key
    Type {
        target: Target,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Choose options by label or value, in a native list or an ARIA combobox
    Select {
        target: Target,
        #[arg(required = true, allow_hyphen_values = true)]
        value: Vec<String>,
    },
    /// Press a key where the focus is: `Enter`, `ArrowDown`, `Control+a`
    #[command(alias = "key")]
    Press {
        #[arg(allow_hyphen_values = true)]
        key: Chord,
    },
    /// Scroll the main content, or a box
    Scroll {
        direction: Direction,
        #[arg(default_value_t = 600, value_parser = clap::value_parser!(i32).range(0..))]
        pixels: i32,
        /// The box, or something in it
        #[arg(short, long)]
        selector: Option<Target>,
    },
    /// Drag one element onto another
    Drag { from: Target, to: Target },
    /// Give workspace files to a file input, or to a button that asks for some
    Upload {
        target: Target,
        #[arg(required = true)]
        file: Vec<String>,
    },

    /// Read one thing
    #[command(subcommand)]
    Get(Get),
    /// Answer true or false about an element
    Is { quality: Quality, target: Target },
    /// Find an element by what it says, and act on it
    #[command(subcommand)]
    Find(Find),
    /// Wait for something
    Wait(Wait),

    /// Take a picture, with secrets covered
    Screenshot {
        /// The whole page, not only the viewport
        #[arg(short, long)]
        full: bool,
        /// An element to picture; alone, a name that ends in .png or .jpg is the path
        target: Option<String>,
        /// Where in the workspace to save it
        path: Option<String>,
    },
    /// Print the page to a file in the workspace, without its secrets
    Pdf { path: String },
    /// Show what pages have logged
    #[command(alias = "errors")]
    Console,

    /// List the tabs, or switch to one by its number
    #[command(args_conflicts_with_subcommands = true)]
    Tab {
        number: Option<usize>,
        #[command(subcommand)]
        action: Option<Tab>,
    },
    /// Windows are tabs
    #[command(subcommand)]
    Window(Window),
    /// Make selectors and scripts address a frame, or `main` again; refs need no such switch
    Frame { selector: Target },
    /// Answer the open dialog
    #[command(subcommand)]
    Dialog(Dialog),

    /// See or stub requests
    #[command(subcommand)]
    Network(Network),

    /// List the cookies (capability `storage`)
    Cookies {
        #[command(subcommand)]
        action: Option<Cookies>,
    },
    /// List web storage, or read one key (capability `storage`)
    #[command(subcommand_precedence_over_arg = true)]
    Storage {
        area: StorageArea,
        key: Option<String>,
        #[command(subcommand)]
        action: Option<Storage>,
    },
    /// Save or load cookies and local storage, in Playwright's format (capability `storage`)
    State { action: StateAction, path: String },
    /// Run JavaScript in the page, and print its result as JSON (capability `script`)
    Eval {
        #[arg(required = true, allow_hyphen_values = true)]
        js: Vec<String>,
    },

    /// Ask the owner first, then click: the way to do anything final
    Submit(Submit),
    /// Ask the owner to take over the tab, for a password, a code, a card or a CAPTCHA
    Handoff {
        #[arg(required = true)]
        reason: Vec<String>,
    },
    /// List the logins and profiles that `open` can use
    Logins,
    /// List the commands
    Help,
}

#[derive(Debug, Clone, Default, Args)]
pub struct Snapshot {
    /// Controls and headings only
    #[arg(short, long)]
    pub interactive: bool,
    /// Changes nothing: elements with a pointer cursor are always listed
    #[arg(short = 'C', long, short_alias = 'c', alias = "compact")]
    pub cursor: bool,
    /// Only this element
    #[arg(short, long, conflicts_with = "target")]
    pub selector: Option<Target>,
    /// Where each link leads
    #[arg(short, long)]
    pub urls: bool,
    /// As JSON
    #[arg(long)]
    pub json: bool,
    /// Everything, however long
    #[arg(long, conflicts_with = "page")]
    pub all: bool,
    /// Only lines that say this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub find: Option<String>,
    /// A later part of a long snapshot
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub page: Option<u16>,
    /// Only what has changed since the last snapshot
    #[arg(long)]
    pub delta: bool,
    /// Only this element
    pub target: Option<Target>,
}

#[derive(Debug, Clone, Subcommand)]
pub enum Get {
    /// An element's rendered text
    Text(Long),
    /// An element's inner HTML, without the bodies of scripts
    Html(Long),
    /// A field's value
    Value(Long),
    /// An element's position and size
    Box { target: Target },
    /// An element's main computed styles
    Styles { target: Target },
    /// An attribute
    Attr {
        #[command(flatten)]
        of: Long,
        name: String,
    },
    /// How many elements match
    Count { selector: String },
    /// The page's title
    Title,
    /// The page's address
    Url,
}

#[derive(Debug, Clone, Args)]
pub struct Long {
    pub target: Target,
    /// Everything, however long
    #[arg(long)]
    pub all: bool,
}

#[derive(Debug, Clone, Subcommand)]
pub enum Find {
    /// By its text
    Text(Found),
    /// By its label
    Label(Found),
    /// By its role, and `--name`
    Role(Found),
    /// By its placeholder
    Placeholder(Found),
    /// By its `data-testid`
    Testid(Found),
    /// A selector's first match
    First(Found),
    /// A selector's last match
    Last(Found),
    /// A selector's match number N, from 0
    Nth {
        #[arg(allow_negative_numbers = true)]
        n: i64,
        #[command(flatten)]
        found: Found,
    },
}

#[derive(Debug, Clone, Args)]
pub struct Found {
    pub value: String,
    #[arg(default_value = "click")]
    pub action: FoundAction,
    #[arg(allow_negative_numbers = true)]
    pub text: Option<String>,
    /// With `role`: the accessible name
    #[arg(long)]
    pub name: Option<String>,
    /// Match the whole text, in the same letter case
    #[arg(long)]
    pub exact: bool,
}

#[derive(Debug, Clone, Default, Args)]
#[group(required = true, multiple = false)]
pub struct Wait {
    /// An element to be visible, or a number of milliseconds
    #[arg(value_name = "TARGET|MILLISECONDS")]
    pub target: Option<String>,
    /// A stage of loading
    #[arg(long, short, value_name = "STAGE")]
    pub load: Option<Stage>,
    /// The address to match; `*` is any text
    #[arg(long, short, value_name = "GLOB")]
    pub url: Option<String>,
    /// Text to be on the page
    #[arg(long, short, allow_hyphen_values = true)]
    pub text: Option<String>,
    /// JavaScript to be true (capability `script`)
    #[arg(long = "fn", short = 'f', value_name = "JS", allow_hyphen_values = true)]
    pub function: Option<String>,
    /// The owner's decision on a hold, and what came of it
    #[arg(long, value_name = "ID")]
    pub approval: Option<String>,
}

#[derive(Debug, Clone, Subcommand)]
pub enum Tab {
    /// Open a tab, and switch to it
    New { url: Option<String> },
    /// Close a tab, or the active one
    Close { number: Option<usize> },
    #[command(hide = true)]
    List,
}

#[derive(Debug, Clone, Subcommand)]
pub enum Window {
    /// The same as `tab new`
    New { url: Option<String> },
}

#[derive(Debug, Clone, Subcommand)]
pub enum Dialog {
    /// Press OK, with an answer for a prompt
    Accept {
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// Press Cancel
    Dismiss,
}

#[derive(Debug, Clone, Subcommand)]
pub enum Network {
    /// List the latest requests
    Requests {
        /// Only URLs that hold this
        #[arg(long, value_name = "TEXT")]
        filter: Option<String>,
    },
    /// Answer or abort matching requests in the site's place; `*` is any text (capability `routes`)
    Route {
        url: String,
        /// Fail them
        #[arg(long, conflicts_with = "body")]
        abort: bool,
        /// Answer with this
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        body: Option<String>,
    },
    /// Remove one route, or all (capability `routes`)
    Unroute { url: Option<String> },
}

#[derive(Debug, Clone, Subcommand)]
pub enum Cookies {
    /// Set a cookie for the page's host
    Set {
        name: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove every cookie
    Clear,
    #[command(hide = true)]
    Get,
}

#[derive(Debug, Clone, Subcommand)]
pub enum Storage {
    /// Set one key
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove every key
    Clear,
}

#[derive(Debug, Clone, Args)]
pub struct Submit {
    pub target: Target,
    /// What the click does, for the owner
    #[arg(long, value_name = "TEXT")]
    pub action: String,
    /// What is bought, sent or deleted
    #[arg(long, value_name = "TEXT")]
    pub item: Option<String>,
    /// The date or time that it is for
    #[arg(long, value_name = "TEXT")]
    pub when: Option<String>,
    /// Conditions that the owner should know
    #[arg(long, value_name = "TEXT")]
    pub terms: Option<String>,
    /// The exact total; it must be the page's own
    #[arg(long, value_name = "AMOUNT")]
    pub total: Option<String>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Quality {
    Visible,
    Enabled,
    Checked,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum FoundAction {
    Click,
    Dblclick,
    Hover,
    Focus,
    Check,
    Uncheck,
    Fill,
    Type,
    Select,
    Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Stage {
    Load,
    Domcontentloaded,
    Networkidle,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum StorageArea {
    Local,
    Session,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum StateAction {
    Save,
    Load,
}
