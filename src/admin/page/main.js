// Signs in, and keeps the page up to date.
import { call, token, Unauthorized } from "./api.js";
import { updateBrowser } from "./browser.js";
import { showCharts } from "./charts.js";
import { field, find, handler, setText } from "./dom.js";
import { openMessage } from "./message.js";
import { showOverview, showVerdict } from "./overview.js";

const refreshMilliseconds = 1000;
let timer = 0;
let lastAnswer = "";

/** @param {boolean} isSignedIn */
function showSignedIn(isSignedIn) {
  document.body.classList.toggle("is-signed-in", isSignedIn);
  find("#sign-in").hidden = isSignedIn;
  if (!isSignedIn) find("#token").focus();
}

async function refresh() {
  if (!token.get()) return showSignedIn(false);
  try {
    /** @type {import("./api.js").Status} */
    const status = await call("status");
    lastAnswer = new Date().toLocaleTimeString();
    document.body.classList.remove("is-stale");
    setText(find("#agent"), `${status.version} · ${location.host}`);
    showOverview(status);
    showCharts(status);
    await updateBrowser(status);
  } catch (error) {
    if (error instanceof Unauthorized) {
      token.set("");
      setText(find("#sign-in-error"), "The agent does not accept this token.");
      return showSignedIn(false);
    }
    document.body.classList.add("is-stale");
    showVerdict("bad", /** @type {Error} */ (error).message + (lastAnswer && `; these figures are from ${lastAnswer}`));
  }
  showSignedIn(true);
  clearTimeout(timer);
  timer = setTimeout(refresh, refreshMilliseconds);
}

function start() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given !== null) {
    token.set(given);
    // So that it stays out of bookmarks and screenshots.
    history.replaceState(null, "", location.pathname);
  }
  return refresh();
}

find("#sign-in").onsubmit = handler(() => {
  token.set(field("#token").value);
  field("#token").value = "";
  return refresh();
});
find("#sign-out").onclick = () => {
  token.set("");
  location.reload();
};
find("#lookup").onsubmit = handler(() => openMessage(field("#lookup-id").value.trim()));
window.onhashchange = start;
start();
