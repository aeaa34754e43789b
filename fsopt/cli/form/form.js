// Keeps a subject's values in this page's memory alone. A browser may write its history to disk,
// with the body of a form that it posted, so the history gets only a key to each view.
"use strict";

const views = new Map();
const byId = (id) => document.getElementById(id);
const typed = (form, submitter) => new URLSearchParams(new FormData(form, submitter));

function remember(view) {
  const key = crypto.randomUUID();
  views.set(key, view);
  view.shownFor = typed(view.querySelector("form")).toString();
  return key;
}

function markStale() {
  const view = byId("view"), notice = byId("stale");
  if (!notice) return;
  notice.hidden = typed(byId("values")).toString() === view.shownFor;
  view.classList.toggle("stale", !notice.hidden);
}

function goTo(element) {
  (element.querySelector(":scope > label > :checked") ?? element).focus({ preventScroll: true });
  (element.closest(".fields > div") ?? element).scrollIntoView();
}

async function fetchedView(form, body) {
  const response = await fetch(form.action, { method: "POST", body, cache: "no-store" });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.getElementById("view");
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const old = byId("view"), form = event.target, body = typed(form, event.submitter);
  old.inert = true;
  old.ariaBusy = "true";
  const view = await fetchedView(form, body).catch(() => null);
  old.inert = false;
  old.ariaBusy = null;
  if (!old.isConnected) return; // Back was pressed meanwhile.
  byId("unreachable").hidden = view !== null;
  if (view) {
    // Back then shows the earlier result beside the values that gave it.
    if (byId("stale")) form.reset();
    old.replaceWith(view);
    history.pushState(remember(view), "", byId("values").action);
  }
  goTo(byId("outcome"));
});

addEventListener("popstate", (event) => {
  const view = views.get(event.state);
  if (!view) return location.reload();
  byId("view").replaceWith(view);
  markStale();
});

document.addEventListener("input", markStale);
document.addEventListener("change", markStale);

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']"), sign = event.target.closest(".sign");
  if (link) {
    event.preventDefault();
    const target = byId(link.hash.slice(1));
    if (target) goTo(target);
  } else if (sign) {
    const field = byId(sign.dataset.field), text = field.value.trim();
    field.value = text.startsWith("-") ? text.slice(1) : `-${text}`;
    field.focus();
    markStale();
  } else if (event.target.id === "clear") {
    // The next person at this browser must not find the last subject behind Back.
    event.preventDefault();
    views.clear();
    location.reload();
  }
});

history.replaceState(remember(byId("view")), "");
