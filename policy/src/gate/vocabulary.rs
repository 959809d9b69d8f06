//! The words by which a request is read. None belongs to one application.

pub type Vocabulary = &'static [&'static str];

#[rustfmt::skip]
pub const DESTRUCTIVE: Vocabulary = &[
    "cancel", "deactivate", "del", "delete", "destroy", "erase", "purge", "remove", "revoke", "spam", "terminate",
    "trash", "unpublish", "unsubscribe", "wipe",
];
/// With a token these act, but a link named so usually leads to a page that asks first.
pub const COMMITTING: Vocabulary = &["approve", "confirm", "publish"];
#[rustfmt::skip]
pub const PAYING: Vocabulary = &[
    "book", "buy", "capture", "charge", "donate", "pay", "placeorder", "purchase", "reserve", "subscribe",
    "transfer", "withdraw",
];
pub const SENDING: Vocabulary = &["invite", "published", "refund", "reply", "send", "sendmail", "tweet"];
#[rustfmt::skip]
pub const PAID_THINGS: Vocabulary = &[
    "booking", "bookings", "charges", "donation", "donations", "order", "orders", "payment", "payments", "payout",
    "payouts", "purchases", "reservation", "reservations", "transfers",
];
pub const SENT_THINGS: Vocabulary = &["comment", "comments", "message", "messages", "outbox"];
pub const CARD_FIELDS: Vocabulary = &["cardnumber", "cvc", "cvv", "iban"];
#[rustfmt::skip]
pub const TENTATIVE: Vocabulary = &[
    "autocomplete", "autosave", "autosaves", "draft", "drafts", "search", "suggest", "suggestions", "typeahead",
];
pub const ORDINARY: Vocabulary = &["bag", "basket", "cart", "filter", "login", "preview", "signin"];
pub const HEARTBEAT: Vocabulary = &["heartbeat", "keepalive"];
pub const ADDING_FIELDS: Vocabulary = &["addtobag", "addtobasket", "addtocart"];
pub const LISTENING: Vocabulary = &["subscribe", "unsubscribe"];
pub const CHANNEL_FIELDS: Vocabulary = &["channel", "channels", "identifier", "room", "stream", "topic", "topics"];
pub const ENVELOPE_FIELDS: Vocabulary = &["auth", "id", "ref"];
pub const EDITED_THINGS: Vocabulary = &["content", "document", "edit", "editing", "editor", "page", "post"];
/// These count only as a request's last word: `/drafts/7` is upkeep, and `/drafts/7/share` is not.
#[rustfmt::skip]
pub const UPKEEP: Vocabulary = &[
    "autocomplete", "draft", "drafts", "poll", "presence", "preview", "qsearch", "refresh", "search", "suggest",
    "suggestion", "suggestions", "typeahead", "typing",
];
/// Also only as the last word.
pub const FINISHING: Vocabulary = &["commit", "complete", "finalise", "finalize", "submit"];
pub const SIGNING_IN: Vocabulary = &["authenticate", "login", "logon", "session", "sessions", "signin"];
pub const SEARCH_FIELDS: Vocabulary = &["keyword", "keywords", "q", "query", "search", "term"];
pub const PAGING_FIELDS: Vocabulary = &["limit", "offset", "page", "sort"];
/// What an application calls its memory of panels, tours and layout.
pub const PREFERENCES: Vocabulary = &["preferences", "prefs"];
#[rustfmt::skip]
pub const ANALYTICS: Vocabulary = &[
    "analytics", "collect", "gtag", "matomo", "metrics", "pageview", "rum", "sentry", "telemetry", "tracking",
];
/// Parameters whose value names what to do.
#[rustfmt::skip]
pub const OPERATION_NAMES: Vocabulary = &[
    "act", "action", "action2", "call", "cmd", "command", "commit", "do", "event", "intent", "method", "mode", "op",
    "operation", "operationname", "route", "step", "submit", "task", "type",
];
/// In a write these name the new state; in a read they only choose what to list.
pub const STATE_NAMES: Vocabulary = &["state", "status"];
pub const SORTING: Vocabulary = &["asc", "by", "desc", "display", "menu", "sort"];
pub const EXTENSIONS: Vocabulary = &["asp", "aspx", "html", "json", "jsp", "php"];
#[rustfmt::skip]
pub const STATIC_FILES: Vocabulary = &[
    "avif", "css", "gif", "ico", "jpeg", "jpg", "js", "map", "mjs", "png", "svg", "ttf", "webp", "woff", "woff2",
];
