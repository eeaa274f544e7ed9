"use strict";
const OBSTACLES_SHOWN = 5;
const KEYWORDS = `__\\w+ auto bool break case char const continue default do double else float for if inline int
  long restrict return short sizeof static struct switch template typename unsigned void while`.split(/\s+/);
const TOKENS = new RegExp([
  /(?<comment>\/\*[^]*?(?:\*\/|(?![^]))|\/\/.*)/.source,
  /(?<directive>^[ \t]*#.*)/.source,
  /(?<literal>"(?:\\.|[^"\\\n])*"|\b\d[\w.]*)/.source,
  `(?<keyword>\\b(?:${KEYWORDS.join("|")})\\b)`,
].join("|"), "gm");

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const kind = document.getElementById("kind");
const search = document.getElementById("search");

/** Replaces each match in an element's text by the element that `wrap` makes of it. */
function mark(element, pattern, wrap) {
  const text = element.textContent;
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(pattern)) {
    parts.push(text.slice(end, match.index), wrap(match));
    end = match.index + match[0].length;
  }
  element.replaceChildren(...parts, text.slice(end));
}

function token(match) {
  const className = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
  return Object.assign(document.createElement("span"), { className, textContent: match[0] });
}

/** A large program has too much code to highlight before it is scrolled to. */
function highlight() {
  const observer = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      all(".source", target).forEach((element) => mark(element, TOKENS, token));
      observer.unobserve(target);
    }
  }, { rootMargin: "100%" });
  all("header, article").forEach((element) => observer.observe(element));
  const code = (match) => Object.assign(document.createElement("code"), { textContent: match[1] });
  all(".prose").forEach((element) => mark(element, /`([^`]*)`/g, code));
}

function foldObstacles() {
  const rest = all("header li").slice(OBSTACLES_SHOWN);
  if (rest.length > 0) {
    const more = document.getElementById("more");
    const toggle = () => [more, ...rest].forEach((element) => (element.hidden = !element.hidden));
    toggle();
    more.addEventListener("click", toggle);
  }
}

function matches(card, fileName) {
  const isOfKind = ["", card.dataset.status].includes(kind.value) || card.dataset.code === kind.value;
  return isOfKind && (fileName + card.textContent).toLowerCase().includes(search.value.toLowerCase());
}

function filter() {
  for (const link of all("nav .file")) {
    const file = document.getElementById(link.dataset.file);
    all("article", file).forEach((card) => (card.hidden = !matches(card, file.id)));
    link.hidden = file.hidden = !file.querySelector("article:not([hidden])");
  }
  document.getElementById("summary").hidden = Boolean(kind.value || search.value);
  document.getElementById("nothing").hidden = Boolean(document.querySelector("section:not([hidden])"));
}

kind.addEventListener("input", filter);
search.addEventListener("input", filter);
filter();
foldObstacles();
highlight();
