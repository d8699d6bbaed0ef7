// The key that this browser is signed in with. All tabs share it, and it is sent only in a header.
//
// When the user changes, every tab is loaded again and its sessionStorage is emptied. So nothing that a
// script has kept can reach the next user.

const KEY = "qbm-key";
const REASON = "qbm-signed-out-because";
const TAB_USER = "qbm-user";

let keyOfPage = localStorage.getItem(KEY);

function reloadIfKeyChanged() {
  if (session.key === keyOfPage) return;
  if (!session.key) sessionStorage.clear();
  document.body.hidden = true; // the old page stays up for as long as the server takes to answer
  location.reload();
}

export const session = {
  user: null,

  get key() {
    return localStorage.getItem(KEY);
  },

  /** Why the service ended the last session. Null if the user did. */
  get endedBecause() {
    return localStorage.getItem(REASON);
  },

  /** Record whose key this page uses: a user, or null. */
  identify(user) {
    this.user = user;
    if (sessionStorage.getItem(TAB_USER) !== user?.id) sessionStorage.clear();
    if (user) sessionStorage.setItem(TAB_USER, user.id);
  },

  /** Use another key from now on, without loading this page again. */
  keep(key) {
    localStorage.removeItem(REASON);
    localStorage.setItem(KEY, (keyOfPage = key));
  },

  signIn(key) {
    localStorage.removeItem(REASON);
    localStorage.setItem(KEY, key);
    reloadIfKeyChanged();
  },

  signOut(reason) {
    if (reason) localStorage.setItem(REASON, reason);
    localStorage.removeItem(KEY);
    reloadIfKeyChanged();
  },

  owns(thing) {
    return thing.owner === this.user.name;
  },
};

addEventListener("storage", reloadIfKeyChanged);
addEventListener("pageshow", reloadIfKeyChanged); // Back can restore a page that missed the storage event
