
// Sort, search and download every table. A long one shows its first rows, and says so.
{
  const SEARCHED = 15, WHOLE = 40, FIRST = 20, PRINTED = 60;
  const key = (cell) => cell.dataset.value ?? cell.textContent;
  const order = new Intl.Collator(undefined, { numeric: true }).compare;

  // A column of text that starts with numbers, such as "-0.5 (-0.9 to 0.3)", is sorted by them.
  const sorted = (rows, column, sign) => {
    const keys = rows.map((row) => key(row.cells[column])).map((text, n) => [text, parseFloat(text.replaceAll(",", "")), n]);
    const isNumbers = keys.every(([text, number]) => text === "" || !isNaN(number));
    keys.sort(([a, x], [b, y]) => (a === "") - (b === "") || sign * (isNumbers && x - y || order(a, b)));
    return keys.map(([, , n]) => rows[n]);
  };

  // A spreadsheet would run text that starts like a formula.
  const quoted = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const line = (row) => [...row.cells].map((cell) => cell.dataset.value ?? quoted(cell.textContent)).join();

  for (const table of all("table[data-name]")) {
    const body = table.tBodies[0], headings = table.tHead.rows[0], given = [...body.rows];
    const search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search the table" });
    const count = make("span"), more = make("button"), extent = make("p", { className: "extent" }, count, more);
    const waiting = table.parentElement.querySelector("script");
    let rows = given, isOpen = false, unread = Number(waiting?.dataset.rows ?? 0);

    const readAll = () => {
      if (!unread) return;
      for (const row of [...make("tbody", { innerHTML: waiting.text }).rows]) given.push(row);
      unread = 0;
    };

    const show = (whole = WHOLE) => {
      const wanted = search.value.toLowerCase();
      if (wanted || isOpen) readAll();
      const has = (cell) => cell.textContent.toLowerCase().includes(wanted);
      const found = wanted ? rows.filter((row) => [...row.cells].some(has)) : rows;
      const isLong = found.length + unread > whole;
      const shown = isOpen || !isLong ? found : found.slice(0, FIRST);
      body.replaceChildren();
      for (const row of shown) body.append(row);
      const [part, matches, total] = [shown.length, found.length, rows.length + unread].map((n) => n.toLocaleString("en"));
      count.textContent = `Showing ${part} of ${total} rows${wanted && `; ${matches} match “${search.value}”`}.`;
      more.textContent = isOpen ? "Show fewer" : "Show all";
      more.hidden = !isLong;
      extent.hidden = more.hidden && !wanted;
    };
    search.oninput = () => show();
    more.onclick = () => {
      isOpen = !isOpen;
      show();
      if (!isOpen) extent.scrollIntoView({ block: "nearest" });
    };
    addEventListener("beforeprint", () => show(PRINTED));
    addEventListener("afterprint", () => show());

    for (const heading of given.length > 1 ? headings.cells : []) {
      heading.tabIndex = 0;
      heading.onkeydown = (event) => event.key === "Enter" && heading.click();
      heading.onclick = () => {
        // Words start from A and numbers from the largest. A third click restores the first order.
        const isWords = !heading.cellIndex || heading.matches(".words");
        const turns = isWords ? ["ascending", "descending"] : ["descending", "ascending"];
        const next = turns[turns.indexOf(heading.ariaSort) + 1] ?? null;
        for (const other of headings.cells) other.ariaSort = other === heading ? next : null;
        readAll();
        rows = next ? sorted(given, heading.cellIndex, next === "ascending" ? 1 : -1) : given;
        show();
      };
    }

    const link = make("a", { href: "#", download: `${table.dataset.name}.csv`, title: "Download every row" }, "CSV");
    link.onclick = () => {
      readAll();
      const text = "\ufeff" + [headings, ...rows].map(line).join("\n") + "\n";
      link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    };
    table.parentElement.previousElementSibling.append(...(given.length > SEARCHED ? [search] : []), link);
    table.parentElement.after(extent);
    show();
    table.classList.add("ready");
  }
}
