"use strict";
const kind = document.getElementById("kind");
const search = document.getElementById("search");

function matches(card, fileName) {
  const isOfKind = ["", card.dataset.status].includes(kind.value) || card.dataset.code === kind.value;
  return isOfKind && (fileName + card.textContent).toLowerCase().includes(search.value.toLowerCase());
}

function filter() {
  for (const file of document.querySelectorAll("section")) {
    const name = file.querySelector("h2").textContent;
    for (const card of file.querySelectorAll("article")) {
      card.hidden = !matches(card, name);
    }
    file.hidden = !file.querySelector("article:not([hidden])");
    document.querySelector(`nav a[href="#${file.id}"]`).hidden = file.hidden;
  }
  document.getElementById("nothing").hidden = Boolean(document.querySelector("section:not([hidden])"));
}

kind.addEventListener("input", filter);
search.addEventListener("input", filter);
filter();
