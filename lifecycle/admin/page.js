"use strict";
// The server draws everything. This fetches the page again and copies what has
// changed, so that the reader's place, a selection and open folds all stay.
const refreshEvery = 1000;
const fetchTimeout = 4000;
// One of these stays as it is, as a whole, while any of its text is selected.
const lines = "h1, p, li, tr, dd, summary";

// selected is read once for each patch, since asking for it lays the page out.
let selected = null;
// withheld is set if the last patch has left something out for a selection's sake.
let withheld = false;

const isSelected = (node) => selected?.intersectsNode(node) ?? false;

// A node is patched only with the one that stands for the same thing.
const keyOf = (node) => `${node.nodeName} ${node.id || node.dataset?.key || ""}`;

function patch(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.matches(lines) && isSelected(shown)) {
    withheld ||= shown.textContent !== fresh.textContent;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, fresh);
}

function patchChildren(shown, fresh) {
  const unused = new Map();
  for (const node of shown.childNodes) {
    if (!unused.has(keyOf(node))) unused.set(keyOf(node), []);
    unused.get(keyOf(node)).push(node);
  }
  const pairs = [...fresh.childNodes].map((wanted) => [unused.get(keyOf(wanted))?.shift(), wanted]);
  for (const node of [...unused.values()].flat()) {
    if (isSelected(node)) withheld = true;
    else node.remove();
  }
  let next = shown.firstChild;
  for (const [old, wanted] of pairs) {
    if (old) patch(old, wanted);
    // Moving a node would drop its selection, so the others move around it.
    if (old && (old === next || isSelected(old))) next = old.nextSibling;
    else insert(shown, old ?? wanted, next, !old);
  }
}

// insert adds nothing to the middle of a selection.
function insert(parent, node, next, isNew) {
  const index = () => (next ? [...parent.childNodes].indexOf(next) : parent.childNodes.length);
  if (isNew && selected?.isPointInRange(parent, index())) withheld = true;
  else parent.insertBefore(node, next);
}

// keepingPlace runs change, and scrolls so that the first row on screen has not moved.
function keepingPlace(change) {
  const top = (node) => node.getBoundingClientRect().top;
  const rows = scrollY > 0 ? [...document.querySelectorAll("h2, [data-key]")] : [];
  const onScreen = rows.filter((row) => row.checkVisibility?.() !== false).map((row) => [row, top(row)]).filter(([, y]) => y >= 0 && y < innerHeight);
  change();
  const [row, was] = onScreen.find(([row]) => row.isConnected) ?? [];
  if (row) scrollBy(0, top(row) - was);
}

async function fetchPage() {
  // location.href may hold a password, and fetch refuses such an address.
  const address = location.origin + location.pathname + location.search;
  const response = await fetch(address, { signal: AbortSignal.timeout(fetchTimeout) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("main#status")) throw new Error("something else answered");
  return page;
}

// say shows a notice, or hides it if there is no message.
function say(id, message) {
  const notice = document.getElementById(id);
  if (message && notice.textContent !== message) notice.textContent = message;
  notice.hidden = !message;
}

async function refresh() {
  try {
    const page = await fetchPage();
    const verdict = page.querySelector("h1").textContent;
    document.title = page.title;
    selected = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
    withheld = false;
    keepingPlace(() => {
      patch(document.querySelector("main"), page.querySelector("main"));
      say("lost", "");
    });
    say("paused", withheld && `Now: ${verdict}. The text that you have selected is not being updated.`);
  } catch (error) {
    const since = document.getElementById("taken").textContent;
    document.title = document.title.replace(/^[^·]*/, "? No contact ");
    keepingPlace(() => say("lost", `No contact since ${since} (${error.message}). What follows is out of date. Still trying.`));
    say("paused", "");
  }
  setTimeout(refresh, refreshEvery);
}

setTimeout(refresh, refreshEvery);
