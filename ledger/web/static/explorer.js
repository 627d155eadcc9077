// The URL is the whole state. A control changes the URL, and the server's page for it takes the place of this one.

import { drawCharts, keepDrawings, saveChart } from "./charts.js";
import { fetchAsHolder, whenGranted } from "./grant.js";

const VIEW = ["as_of", "known_at", "trust", "zone"];
// A choice that means nothing once another has changed.
const DEPENDANTS = { type: "where", study: "run", task: "baseline" };
// What a page is about. Its default may differ at another moment, so moving in time makes it the reader's choice.
const SUBJECTS = ["task", "output_type", "metric", "study", "model", "series"];
const SECONDS_BETWEEN_CHECKS = 5;
const $ = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// What the reader last asked for, which the address bar follows once it is shown.
let wanted = new URL(location);
let shown = wanted;
let loading = false;
// How the history takes it: as a new entry, in place of this one, or not at all.
let remember = null;
const partsLoading = new Set();
let isPressed = false;

const subject = (url) => [url.pathname, url.searchParams.get("id"), url.searchParams.get("offset")].join();

async function fetchPage(url) {
  const response = await (url.searchParams.has("part") ? fetchAsHolder(url, report) : fetch(url));
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function report(message) {
  $("#trouble").hidden = !message;
  $("#trouble .error").textContent = message;
}

/** Leaving a box changes the page. Swapping it under a pressed button or an open menu would lose the reader's click. */
async function handsOff() {
  const isMenuOpen = () => CSS.supports("selector(:open)") && $("select:open");
  while (isPressed || isMenuOpen()) await new Promise((resolve) => setTimeout(resolve, 30));
}

/** One request at a time: whatever was asked for meanwhile is fetched next, and the rest is skipped. */
async function go(url, how = history.pushState) {
  wanted = url;
  if (remember !== history.pushState || !how) remember = how;
  if (loading) return;
  loading = true;
  document.body.ariaBusy = true;
  try {
    for (let asked; asked !== wanted; ) {
      asked = wanted;
      const page = await fetchPage(asked);
      await handsOff();
      if (!$("#main", page)) throw new Error($(".error", page)?.textContent ?? "it sent no page");
      const isAnother = subject(asked) !== subject(shown);
      shown = asked;
      // Browsers limit how often the address may change, so a moment that was only passed through is not kept.
      if (asked === wanted) {
        remember?.call(history, null, "", asked);
        remember = null;
      }
      show(page, isAnother, asked === wanted);
      await drawCharts(follow);
    }
    report("");
    loadSlowParts();
  } catch (error) {
    report(`The server did not answer, so this page is out of date (${error.message}). Is \`ledger serve\` running?`);
  }
  loading = false;
  document.body.ariaBusy = false;
}

function replaceKeepingPlace(old, fresh) {
  const focused = document.activeElement.id;
  const open = all("details[open]", old).map((details) => details.dataset.name);
  for (const details of all("details", fresh)) details.open = open.includes(details.dataset.name);
  keepDrawings(old, fresh);
  old.replaceChildren(...fresh.childNodes);
  document.getElementById(focused)?.focus({ preventScroll: true });
  hideRepeatedErrors();
}

/** One wrong choice fails every part in the same way. A repeat stays only for its menus. */
function hideRepeatedErrors() {
  const seen = new Set();
  for (const error of all(".panel > .error")) {
    error.parentNode.hidden = seen.has(error.textContent) && !$("select", error.parentNode);
    seen.add(error.textContent);
  }
}

function show(page, isAnother, isLast) {
  document.title = page.title;
  $("#arrived").hidden = true;
  for (const part of isAnother ? [] : all("[data-slow]", page)) {
    const old = document.getElementById(part.id);
    if (old) part.replaceChildren(...old.childNodes);
  }
  replaceKeepingPlace($("#pages"), $("#pages", page));
  replaceKeepingPlace($("#main"), $("#main", page));
  $("#main").dataset.position = $("#main", page).dataset.position ?? "";
  if (isAnother) {
    scrollTo(0, 0);
    if (document.activeElement === document.body) $("#main").focus({ preventScroll: true });
  }
  // The inputs themselves stay, because one may be in the reader's hand.
  for (const slider of isLast ? all(".slider") : []) {
    const fresh = page.getElementById(slider.id);
    slider.dataset.stops = fresh.dataset.stops;
    $(".activity", slider).replaceWith($(".activity", fresh));
    $("[type=range]", slider).max = $("[type=range]", fresh).max;
    place(slider, $("[type=range]", fresh).value, $("[type=text]", fresh).value, $("output", fresh).textContent);
  }
}

function place(slider, at, value, label) {
  Object.assign($("[type=range]", slider), { value: at, ariaValueText: label });
  $("[type=text]", slider).value = value;
  $("output", slider).textContent = label;
  all(".activity i", slider).forEach((bar, index) => bar.classList.toggle("later", index > at));
}

function loadSlowParts() {
  for (const part of all("[data-slow]")) if (!partsLoading.has(part.id)) loadPart(part);
}

async function loadPart(part) {
  const url = new URL(wanted);
  url.searchParams.set("part", part.dataset.slow);
  partsLoading.add(part.id);
  try {
    const fresh = await fetchPage(url);
    await handsOff();
    if (part.isConnected) replaceKeepingPlace(part, fresh.body);
  } catch (error) {
    part.replaceChildren();
    report(`The server did not answer, so a part of this page is missing (${error.message}).`);
  }
  delete part.dataset.slow;
  partsLoading.delete(part.id);
  if (!loading) loadSlowParts();
  await drawCharts(follow);
}

/** The link was written for the page that is shown. What the reader has changed since then goes with it. */
function visit(url) {
  for (const name of VIEW) {
    const [linked, before] = [url, shown].map((each) => each.searchParams.getAll(name).join());
    const isChanged = wanted.searchParams.getAll(name).join() !== before;
    const isItsOwn = linked !== new URL($("#to-records").href).searchParams.getAll(name).join();
    if (!isChanged || isItsOwn) continue;
    url.searchParams.delete(name);
    for (const value of wanted.searchParams.getAll(name)) url.searchParams.append(name, value);
  }
  go(url);
}

/** A chart's link gets the view and the choices that the server's own links to records have. */
function follow(link) {
  const url = new URL(link, location);
  const own = new Set(url.searchParams.keys());
  for (const [name, value] of new URL($("#to-records").href).searchParams) {
    if (!own.has(name)) url.searchParams.append(name, value);
  }
  visit(url);
}

async function checkForEvents() {
  const position = $("#main").dataset.position;
  if (!position || document.hidden || loading) return;
  const head = await fetch("api/v1/ledger").then((response) => response.json());
  const count = head.position - position;
  if (!(count > 0) || position !== $("#main").dataset.position) return;
  const events = count === 1 ? "1 event has" : `${count.toLocaleString("en")} events have`;
  $("#arrived span span").textContent = `${events} arrived since this page was drawn.`;
  $("#arrived").hidden = false;
}

function choose(name, values, how) {
  const url = new URL(wanted);
  for (const each of [name, "offset", "verify"]) url.searchParams.delete(each);
  for (const { dataset, value } of VIEW.includes(name) && url.pathname === shown.pathname ? all("data[data-choice]") : []) {
    if (value && SUBJECTS.includes(dataset.choice) && !url.searchParams.has(dataset.choice)) url.searchParams.set(dataset.choice, value);
  }
  if (name in DEPENDANTS) url.searchParams.delete(DEPENDANTS[name]);
  for (const value of values.filter(Boolean)) url.searchParams.append(name, value);
  go(url, how);
}

document.addEventListener("input", ({ target }) => {
  if (target.type !== "range") return;
  const slider = target.closest(".slider");
  const [value, label] = JSON.parse(slider.dataset.stops)[target.value] ?? ["", "Latest"];
  place(slider, target.value, value, label);
  choose(slider.id, [value], history.replaceState);
});

document.addEventListener("change", ({ target }) => {
  const { name, value } = target;
  if (name === "trust") choose(name, all("[name=trust]:checked").map((box) => box.value));
  else if (name === "where") choose(name, [...wanted.searchParams.getAll(name), value.trim()]);
  else if (name) choose(name, [target.type === "text" ? value.trim() : value]);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download], .skip)");
  if (event.target.matches(".save")) saveChart(event.target);
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    visit(new URL(link.href));
  }
});

// A slider redraws the page while it is held, and a menu takes the pointer's release for itself.
document.addEventListener("pointerdown", ({ target, button }) => (isPressed = !button && !target.closest(".time, select")));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => setTimeout(() => (isPressed = false)));

$("#arrived button").addEventListener("click", () => go(new URL(wanted), null));
// A server that has gone is reported when the reader next asks for something.
setInterval(() => checkForEvents().catch(() => {}), SECONDS_BETWEEN_CHECKS * 1000);

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";
$("#theme").addEventListener("click", () => {
  const isDark = (root.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.setItem("theme", (root.style.colorScheme = isDark ? "light" : "dark"));
});

whenGranted(() => go(new URL(wanted), null));
addEventListener("popstate", () => go(new URL(location), null));
addEventListener("resize", () => requestAnimationFrame(() => drawCharts(follow)));
hideRepeatedErrors();
loadSlowParts();
drawCharts(follow);
