const form = document.querySelector("form");
const list = document.querySelector("#entries");
const entries = [...list.children].map(node => ({node, text: node.textContent.toLowerCase(), ...node.dataset}));

// An entry that has no such figure goes last.
const figure = (entry, key) => entry[key] === "" ? Number.MAX_VALUE : Number(entry[key]);
const byName = new Intl.Collator("en", {numeric: true});

function sort() {
  const key = form.elements.sort.value;
  const compare = key === "name" ? (a, b) => byName.compare(a.name, b.name) : (a, b) => figure(a, key) - figure(b, key);
  list.append(...[...entries].sort(compare).map(entry => entry.node));
}

function filter() {
  const words = form.elements.find.value.toLowerCase().split(/\s+/);
  const ranks = form.elements.show.value;
  for (const entry of entries) {
    entry.node.hidden = !(ranks.includes(entry.rank) && words.every(word => entry.text.includes(word)));
  }
  const shown = entries.filter(entry => !entry.node.hidden).length;
  document.querySelector("#shown").textContent = shown < entries.length ? `Showing ${shown} of ${entries.length}.` : "";
}

form.addEventListener("input", event => event.target.name === "sort" ? sort() : filter());
form.addEventListener("submit", event => event.preventDefault());
form.hidden = false;
