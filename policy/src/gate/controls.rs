//! What a control's name says that it does. Names only ever ease or sharpen a decision about a request.

use std::sync::LazyLock;

use regex::Regex;

use crate::{attribution::Control, text::pattern};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Final,
    Ordinary,
    Unclear,
}

impl Control {
    pub fn reading(&self) -> Reading {
        match reading_of(&self.name) {
            Reading::Unclear if self.searches => Reading::Ordinary,
            reading => reading,
        }
    }

    pub fn reads_as_purchase(&self) -> bool {
        self.reading() == Reading::Final && PURCHASE.is_match(&plain(&self.name))
    }
}

/// Reads a control's name, or an agent's description of its action.
pub fn reading_of(name: &str) -> Reading {
    let name = plain(name);
    if FINAL.is_match(&name) && !NOUN_PHRASE.is_match(&name) {
        Reading::Final
    } else if ORDINARY.is_match(&name) && (name.starts_with("add ") || !name.contains(" and ")) {
        Reading::Ordinary
    } else {
        Reading::Unclear
    }
}

/// Lower-case words with single spaces between them.
fn plain(name: &str) -> String {
    let lower = name.to_lowercase().replace('&', " and ");
    lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

const PURCHASE_WORDS: &str = "buy|purchase|pay|order|book|reserve|donate|transfer|subscribe|bid\
    |kaufen|bestellen|bezahlen|buchen|acheter|payer|commander|réserver|comprar|pagar|reservar|acquista|paga|ordina\
    |prenota|kopen|betalen|купить|оплатить|заказать";
const PURCHASE_SIGNS: &str = "購入|注文を確定|注文する|支払う|予約する|购买|支付|付款|下单|提交订单|구매|결제|주문하기";

static PURCHASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        "^((place|complete|confirm|submit|finish|make|yes|agree) (.* )?(payment|booking|reservation|checkout)\
         |((place|complete|confirm|submit|finish|yes|agree|jetzt|zahlungspflichtig|kostenpflichtig|.* and) (.* )?)?\
         ({PURCHASE_WORDS}))( |$)|{PURCHASE_SIGNS}"
    ))
});

/// English puts the verb first, or after "and"; the other languages may put it anywhere.
static FINAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        "(^|^yes |^permanently | and | then )({PURCHASE_WORDS}|send|publish|unpublish|post|tweet|submit|confirm|approve\
         |delete|remove|trash|erase|destroy|unsubscribe|withdraw|revoke|terminate|deactivate|refund)( |$)\
         |^(yes )?cancel .|^(place|complete|finish|make) (.* )?(order|purchase|payment|booking|reservation|checkout|bid)\
         |^(move (.* )?to|empty) (the )?(trash|bin)|^close (my |this )?account\
         |(^| )(kaufen|bestellen|bezahlen|buchen|senden|absenden|löschen|stornieren|kündigen|veröffentlichen|envoyer\
         |supprimer|publier|confirmer|enviar|eliminar|borrar|publicar|confirmar|excluir|invia|elimina|pubblica|conferma\
         |verzenden|verwijderen|отправить|удалить)( |$)|{PURCHASE_SIGNS}|送信|削除|投稿する|公開する|发送|删除|发布|보내기|삭제"
    ))
});

/// "Order history" and "Post title" begin with a noun.
static NOUN_PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^(order|post|purchase|book|transfer|refund|trash|bid) (history|status|details|summary|number|tracking|by|title\
         |type|settings|format|author|date|list|reviews?|policy|[0-9]+)$",
    )
});

/// The whole name must be ordinary: "Search and book" is not.
static ORDINARY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^(search( [^ ]+){0,2}|find|refresh|reload|filter|apply filters?|sort|(load|show|view|see) more( [^ ]+)?|(next|previous) page\
         |add (.* )?to (my |your )?(shopping )?(cart|basket|bag|trolley)|update (cart|basket|bag)\
         |((show|hide|toggle) )?preview( [^ ]+){0,3}|save (as )?(a )?draft|(sign|log) ?(in|on)( to (your|my) account)?\
         |suchen?|in den warenkorb( legen)?|vorschau|entwurf speichern|einloggen\
         |rechercher|ajouter au panier|aperçu|enregistrer le brouillon|se connecter|connexion\
         |buscar|pesquisar|(añadir|agregar) a(l carrito| la cesta)|adicionar ao carrinho|vista previa|guardar borrador\
         |iniciar sesión|cerca|aggiungi al carrello|anteprima|salva bozza|accedi|zoeken|in winkelwagen|inloggen\
         |поиск|найти|в корзину|войти|検索|カートに(入れる|追加)|プレビュー|下書き保存|ログイン|搜索|加入购物车|预览|保存草稿|登录\
         |검색|장바구니 담기|로그인)$",
    )
});
