// The tables of main, and who changed one, when, and under which checks.
import { get, tree, unless, written } from "./api.js";
import { toneOf } from "./checks.js";
import { badge, card, h, link, paged, quiet } from "./dom.js";
import { commitLine } from "./page_history.js";

/** Pages through one of Nessie's listings of main, until `render` has made some rows. */
function listing(path, query, render) {
  let token;
  return async () => {
    const rows = [];
    for (let pages = 0; pages < 10 && rows.length < 10 && (pages === 0 || token); pages++) {
      const page = await tree("main", path, { ...query, "page-token": token });
      rows.push(...(await Promise.all(render(page))));
      token = page.hasMore ? page.token : null;
    }
    return { rows, more: Boolean(token) };
  };
}

export async function tablesPage() {
  const row = ({ type, name }) =>
    h("div.row.line", link("table", written(name)), type === "ICEBERG_VIEW" && badge("plain", "view"));
  const render = ({ entries }) => entries.filter((entry) => entry.type !== "NAMESPACE").map(row);
  return [h("h1", "Tables"), card(null, await paged(listing("/entries", { "max-records": 50 }, render), "No tables yet."))];
}

async function changeRow(commit, table) {
  const { receipt } = await get("commit", { ref: commit.hash });
  const checks = (receipt?.audit?.checks ?? []).filter((check) => check.table === table);
  const approvers = (receipt?.approvals ?? []).map((approval) => approval.user);
  return h(
    "div.row.stack.tight",
    commitLine(commit),
    h("p.line", checks.map((check) => badge(toneOf(check), check.name)), !checks.length && quiet("No check of its own ran.")),
    approvers.length > 0 && quiet(`Approved by ${approvers.join(", ")}`),
  );
}

export async function tablePage(table) {
  const touches = (entry) => entry.operations?.some((operation) => written(operation.key) === table);
  const render = ({ logEntries }) => logEntries.filter(touches).map((entry) => changeRow(entry.commitMeta, table));
  const [changes, contract] = await Promise.all([
    paged(listing("/history", { "max-records": 25, fetch: "ALL" }, render), "No commit of main has changed it."),
    unless([404], get("contracts", { table })),
  ]);
  const rules = card("Contract", h("div.row", contract ? h("pre", contract.yaml) : quiet("It has none.")));
  return [h("h1", table), card("Changes on main", changes), rules];
}
