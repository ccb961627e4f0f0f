// Keeps a dashboard page up to date: it fetches the page again, and copies over what has changed.

const pulse = document.getElementById("pulse");
const SHORTEST_WAIT = 1000;
const PATIENCE = 30000;
// Counts the requests, so that a slow answer never undoes a newer one.
let requests = 0;

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

// Changing nodes in place keeps the focus, the selection, open menus and what is being typed.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.hasAttribute("data-keep") && fresh.hasAttribute("data-keep")) return;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old.hasAttribute("data-chart") || old.hasAttribute("data-rows")) return;
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((child, index) => (before[index] ? morph(before[index], child) : old.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

function show(page) {
  morph(document.querySelector("main"), page.querySelector("main"));
  document.dispatchEvent(new Event("refreshed"));
}

function setPulse(trouble) {
  const text = trouble ?? "Live";
  if (pulse.textContent !== text) pulse.textContent = text;
  pulse.classList.toggle("lost", trouble !== undefined);
}

// Not `location` itself, which may hold a user name and which `fetch` would then refuse.
const here = () => location.origin + location.pathname + location.search;

async function refresh() {
  const request = ++requests;
  try {
    const response = await fetch(here(), { signal: AbortSignal.timeout(PATIENCE) });
    const page = await parse(response);
    if (response.status === 401) return setPulse("Signed out");
    if (request === requests) show(page);
    setPulse(undefined);
  } catch {
    setPulse("No connection");
  }
}

// However heavy the page is, it takes at most a tenth of the coordinator's and the browser's time.
async function follow() {
  const began = performance.now();
  if (!document.hidden) await refresh();
  const cost = pulse.classList.contains("lost") ? 0 : performance.now() - began;
  setTimeout(follow, Math.max(SHORTEST_WAIT, 10 * cost));
}

async function steer(event) {
  if (event.target.method !== "post") return;
  event.preventDefault();
  const [form, refusal] = [event.target, document.getElementById("refusal")];
  const body = new URLSearchParams(new FormData(form, event.submitter));
  try {
    const response = await fetch(here(), { method: "POST", body });
    const page = await parse(response);
    refusal.hidden = response.ok;
    form.closest("details")?.removeAttribute("open");
    if (response.ok) {
      requests += 1;
      show(page);
    } else {
      refusal.textContent = (page.getElementById("error") ?? page.body).textContent;
    }
  } catch {
    refusal.hidden = false;
    refusal.textContent = "The coordinator does not answer.";
  }
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

if (pulse) {
  document.addEventListener("submit", steer);
  document.addEventListener("click", ({ target }) => closeMenus(target));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));
  setTimeout(follow, SHORTEST_WAIT);
}
