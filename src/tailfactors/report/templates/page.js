// The page reads the same without its script, which adds to it and hides nothing for good.
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const all = (selector) => [...document.querySelectorAll(selector)];

// Navigation: mark the section in view, and offer the other theme.
{
  const links = all("nav a"), sections = all("main > section"), root = document.documentElement;
  const follow = () => {
    const current = Math.max(0, sections.findLastIndex((each) => each.getBoundingClientRect().top < 120));
    if (links[current].ariaCurrent) return;
    links.forEach((link, number) => (link.ariaCurrent = number === current ? "true" : null));
    links[current].parentElement.scrollLeft = links[current].offsetLeft - 80;
  };
  addEventListener("scroll", follow, { passive: true });
  links[0].ariaCurrent = "true";
  // In a notebook's frame, a plain link would load the notebook itself.
  for (const link of all("a[href^='#']")) link.onclick = (event) => {
    if (window === top) return;
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView();
  };
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = make("button", { title: "Switch between light and dark" }, "◐");
  theme.onclick = () => (root.dataset.theme = (isDark = !isDark) ? "dark" : "light");
  document.querySelector("nav").append(theme);

  let closed = [];
  addEventListener("beforeprint", () => (closed = all("details:not([open])")).forEach((each) => (each.open = true)));
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)));
}
