// Runs before the first paint, so a dark page never flashes white.
try {
  document.documentElement.dataset.theme = JSON.parse(localStorage.getItem("sayso.theme")) ?? "system";
} catch {}
