// A user's keys: listing, adding, replacing and revoking them.

import { get, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago, moment } from "../core/format.js";
import { session } from "../core/session.js";
import { button } from "./controls.js";
import { confirmed, dialog, revealKey } from "./dialog.js";
import { Table, actionColumn } from "./table.js";

const CONFIGURED = "To replace it, change QBM_ADMIN_KEY or delete admin.key on the server, and restart.";

function nameOf({ id, name, ends_with }) {
  const ending = ends_with && `qbm_…${ends_with}`;
  return name && ending ? `${name} (${ending})` : (name ?? ending ?? `Key ${id.slice(-6)}`);
}

function description(key) {
  const used = key.current ? "In use now" : key.last_used_at && `Last used ${ago(key.last_used_at)}`;
  return [
    h("div.headline", h("strong", nameOf(key)), key.current && h("span.badge.succeeded", "This browser")),
    h("p.note", `Made ${moment(key.created_at)}. ${used ?? "No use recorded"}.`),
    key.configured && h("p.note", CONFIGURED),
  ];
}

export async function keysOf(user) {
  const path = `v1/users/${user.id}/keys`;
  let keys;
  const show = async () => table.show((keys = (await get(path)).data));
  const handOut = (made) => made && Promise.all([revealKey(`A new key for ${user.name}`, made.key), show()]);

  async function add() {
    const name = h("input", { maxlength: 200, placeholder: "laptop" });
    const action = () => send("POST", path, { name: name.value.trim() || null });
    await handOut(
      await dialog("New key", h("label.field", "What it is for", name), { verb: "Make it", action }),
    );
  }

  async function replace(key) {
    let made;
    async function rotate() {
      made = await send("POST", `${path}/${key.id}/rotate`);
    }
    // The old key is revoked last. Otherwise a poll that it fails would sign out before the new key came.
    async function rotateOwn() {
      made ??= await send("POST", path, { name: key.name });
      session.keep(made.key);
      await send("DELETE", `${path}/${key.id}`);
    }
    const consequence = key.current
      ? "This browser changes to the new key. Anything else that uses the old one stops working at once."
      : "You get a new key. Whatever uses the old one stops working at once.";
    await confirmed(`Replace ${nameOf(key)}?`, consequence, "Replace", key.current ? rotateOwn : rotate);
    await handOut(made);
  }

  function revoke(key) {
    const consequences = [
      "Whatever uses it stops working at once.",
      key.current && " This browser will be signed out.",
      keys.length === 1 && ` It is the only key of ${user.name}, who will need a new one from an admin.`,
    ];
    const action = () => send("DELETE", `${path}/${key.id}`).then(show);
    return confirmed(`Revoke ${nameOf(key)}?`, consequences, "Revoke", action);
  }

  const buttons = (key) =>
    !key.configured && [
      button("Replace", () => replace(key), "small.quiet"),
      button("Revoke", () => revoke(key), "small.quiet.danger"),
    ];
  const columns = [{ name: "Key", cell: description, look: "principal" }, actionColumn(buttons)];
  const table = new Table("Keys", columns, { key: ({ id }) => id });
  return [await show(), h("div", button("New key", add))];
}
