// The light or dark theme. It follows the system's until the user picks the other.

const STORED = "qbm-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

const systemTheme = () => (system.matches ? "dark" : "light");

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(STORED) ?? systemTheme();
  dispatchEvent(new Event("themechange"));
}

export function switchTheme() {
  const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem(STORED);
  else localStorage.setItem(STORED, other);
  apply();
}

system.addEventListener("change", apply);
apply();
