const key = "svcmap-theme";

export const savedTheme = () => localStorage.getItem(key) ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function showTheme(theme: string) {
  document.documentElement.dataset.theme = theme;
}

export function chooseTheme(theme: string) {
  localStorage.setItem(key, theme);
  showTheme(theme);
}
