const INVISIBLE = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
// Relative, so that it also works below a proxy's path prefix.
const RECORD_URL = `../api/v1/approvals/${location.pathname.split("/").pop()}`;

const element = (id) => document.getElementById(id);
let key = "";
let shownHash = "";

function revealed(text) {
  return text.replace(INVISIBLE, (char) => {
    const code = char.codePointAt(0).toString(16);
    return code.length > 4 ? `\\U${code.padStart(8, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

// JSON.parse rounds numbers and reorders keys, so each string and number becomes a string of its source.
function parseVerbatim(json) {
  return JSON.parse(json.replace(STRING_OR_NUMBER, (token) => JSON.stringify(token)));
}

function layOut(value, indent = "") {
  if (value === null || typeof value !== "object") return revealed(String(value));
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const inner = `${indent}  `;
  const lines = Object.entries(value).map(
    ([name, item]) => `\n${inner}${open === "{" ? `${revealed(name)}: ` : ""}${layOut(item, inner)}`,
  );
  return lines.length ? `${open}${lines.join(",")}\n${indent}${close}` : open + close;
}

function progress({ approvers, quorum, selfApproval, approvedBy }) {
  const named = approvers.join(" or ") || (selfApproval ? "any approver or the requester" : "any approver");
  const voters = approvedBy.length ? ` (${approvedBy.join(", ")})` : "";
  return `${approvedBy.length} of ${quorum}${voters} from ${named}${selfApproval ? "" : ", but not the requester"}`;
}

function show(json) {
  const record = JSON.parse(json);
  const facts = [
    ["Status", record.status],
    ["Edited", record.originalArgs && "An approver has changed the arguments."],
    ["Server", record.server],
    ["Requested by", `${record.requestedBy} of ${record.tenant}`],
    ["Rule", record.rule],
    ["Resource", record.resource],
    ...record.terms.map((term) => ["Approvals", progress(term)]),
    ...record.decisions.map((one) => ["Decision", `${one.decision} by ${one.approver}${one.reason ? `: ${one.reason}` : ""}`]),
    ["Expires", new Date(record.expiresAt).toLocaleString([], { dateStyle: "medium", timeStyle: "long" }).replace(/\s/g, " ")],
  ];
  element("title").textContent = `Approval for ${revealed(record.tool)}`;
  element("arguments").textContent = layOut(parseVerbatim(json)['"args"']);
  element("facts").replaceChildren(
    ...facts.filter(([, value]) => value).flatMap(([label, value]) => [node("dt", label), node("dd", value)]),
  );
  shownHash = record.inputHash;
  element("unlock").hidden = true;
  element("record").hidden = false;
  element("decision").hidden = record.status !== "pending";
  return record;
}

function node(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: revealed(text) });
}

function tell(text, isFault = false) {
  element("message").textContent = revealed(text);
  element("message").className = isFault ? "fault" : "";
}

async function request(path, body) {
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  const options = { method: body ? "POST" : "GET", headers, body, cache: "no-store", redirect: "error" };
  const response = await fetch(RECORD_URL + path, options).catch(() => {
    throw new Error("The server did not answer. Trying again is safe.");
  });
  if (response.ok) return response.text();
  const problem = await response.json().catch(() => ({}));
  const wordings = {
    unauthenticated: "The server does not accept this key.",
    not_found: "There is no such approval, or this key may not see it.",
    stale_input: "Somebody has edited the arguments, so nothing was decided. Read them again.",
  };
  if (response.status === 401) element("unlock").hidden = false;
  const message = wordings[problem.code] ?? problem.detail ?? `The server answered HTTP ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

async function decide(decision) {
  element("decision").disabled = true;
  const vote = { decision, inputHash: shownHash, reason: element("reason").value.trim() || null };
  try {
    const { status } = show(await request("/decision", JSON.stringify(vote)));
    element("decision").hidden = true;
    tell(status === "pending" ? "Your approval counts, and more are needed." : `The request is ${status}.`);
  } catch (error) {
    tell(error.message, true);
    if (error.status === 409) {
      await request("").then(show, () => {});
      // The second half of a double click must not approve arguments that have only just appeared.
      await new Promise((resolve) => setTimeout(resolve, 1500));
    }
  }
  element("decision").disabled = false;
}

element("unlock").addEventListener("submit", async (event) => {
  event.preventDefault();
  key = element("key").value.trim();
  element("key").value = "";
  try {
    if (!/^[!-~]+$/.test(key)) throw new Error("A key has only printable ASCII characters, and no spaces.");
    show(await request(""));
    tell("");
  } catch (error) {
    tell(error.message, true);
  }
});
element("approve").addEventListener("click", () => decide("approve"));
element("deny").addEventListener("click", () => decide("deny"));
