//! Long lists, a page at a time, so that a page's cost does not grow with the cluster.

use maud::{Markup, html};

pub struct Pager {
    /// From 1.
    page: usize,
    size: usize,
    total: usize,
}

impl Pager {
    /// A page past the end is the last one, since a list may shrink under its reader.
    pub fn new(asked: Option<usize>, size: usize, total: usize) -> Self {
        Self { page: asked.unwrap_or(1).clamp(1, total.div_ceil(size).max(1)), size, total }
    }

    pub fn slice<'a, T>(&self, all: &'a [T]) -> &'a [T] {
        all.chunks(self.size).nth(self.page - 1).unwrap_or_default()
    }

    /// `query` is empty or ends in `&`.
    pub fn links(&self, query: &str) -> Markup {
        let pages = self.total.div_ceil(self.size);
        let link = |page: usize, name| {
            let target = (1..=pages).contains(&page).then(|| format!("?{query}page={page}"));
            html! { a.button href=[target] { (name) } }
        };
        html! {
            @if pages > 1 {
                nav.pager aria-label="Pages" {
                    (link(self.page - 1, "Previous"))
                    span { "Page " (self.page) " of " (pages) }
                    (link(self.page + 1, "Next"))
                }
            }
        }
    }
}
