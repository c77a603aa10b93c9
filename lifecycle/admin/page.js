"use strict";
// The server draws everything. This fetches the page again and copies what has
// changed, so that the scroll position, a selection and open folds all stay.
const refreshEvery = 1000;
const fetchTimeout = 4000;

function patch(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName) {
    shown.replaceWith(fresh);
    return;
  }
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const old = [...shown.childNodes];
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, i) => (i < old.length ? patch(old[i], node) : shown.append(node)));
  old.slice(wanted.length).forEach((node) => node.remove());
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

async function refresh() {
  const lost = document.getElementById("lost");
  try {
    const page = await fetchPage();
    patch(document.querySelector("main"), page.querySelector("main"));
    document.title = page.title;
    lost.hidden = true;
  } catch (error) {
    const since = document.getElementById("taken").textContent;
    const message = `No contact since ${since} (${error.message}). What follows is out of date. Still trying.`;
    if (lost.textContent !== message) lost.textContent = message;
    document.title = "? No contact";
    lost.hidden = false;
  }
  setTimeout(refresh, refreshEvery);
}

setTimeout(refresh, refreshEvery);
