
// A chart's exact values, under the pointer, a finger or the arrow keys.
{
  const tip = make("div", { id: "tip", role: "status", hidden: true }), cursor = make("div");
  const MOST_LINES = 14;
  let lists, stop = 0;
  const kept = (number) => (lists ??= JSON.parse(document.getElementById("values").textContent))[number];
  const hide = () => {
    tip.hidden = true;
    cursor.remove();
  };

  const say = (lines, x, y) => {
    tip.replaceChildren(...lines.map((parts) => make("div", {}, ...[parts].flat())));
    tip.hidden = false;
    const { width, height } = tip.getBoundingClientRect(), room = document.documentElement.clientWidth;
    tip.style.left = `${Math.max(4, x + 16 + width < room ? x + 16 : x - 16 - width)}px`;
    tip.style.top = `${Math.max(4, y - height - 12)}px`;
  };

  const point = (frame, y) => {
    const chart = kept(frame.dataset.values), x = kept(chart.x)[stop], box = frame.getBoundingClientRect();
    const spans = chart.spans.filter(([start, end]) => start <= x && x <= end).map((span) => span[2]);
    const values = chart.traces.filter((trace) => trace[2][stop]).map(([name, colour, texts]) =>
      [make("b", {}, texts[stop]), make("i", { className: colour }), name]);
    const rest = values.length > MOST_LINES ? [`and ${values.length - MOST_LINES} more`] : [];
    cursor.className = chart.y ? "cursor point" : "cursor";
    cursor.style.left = `${x / 10}%`;
    cursor.style.top = chart.y ? `${chart.y[stop] / 10}%` : "";
    frame.append(cursor);
    say([kept(chart.headings)[stop], ...spans, ...values.slice(0, MOST_LINES), ...rest], box.left + box.width * x / 1000, y);
  };

  const nearest = (frame, event) => {
    const chart = kept(frame.dataset.values), box = frame.getBoundingClientRect();
    const distances = kept(chart.x).map((x, n) => Math.hypot(
      box.left + box.width * x / 1000 - event.clientX,
      chart.y ? box.top + box.height * chart.y[n] / 1000 - event.clientY : 0));
    return distances.indexOf(distances.reduce((a, b) => Math.min(a, b)));
  };

  const follow = (event) => {
    const target = event.target.closest?.(".frame, [data-tip], .heat td:not(:empty)");
    hide();
    if (target?.matches(".frame")) {
      stop = nearest(target, event);
      point(target, event.clientY);
    } else if (target?.matches("td")) {
      const heading = target.closest("table").rows[0].cells[target.cellIndex];
      const lines = [target.parentElement.cells[0].textContent, `${heading.textContent}: ${target.textContent}`];
      say(lines, event.clientX, event.clientY);
    } else if (target) say(target.dataset.tip.split("\n"), event.clientX, event.clientY);
  };
  addEventListener("pointermove", follow);
  addEventListener("pointerdown", follow);
  addEventListener("scroll", hide, { capture: true, passive: true });
  for (const frame of all(".frame")) frame.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key], count = kept(kept(frame.dataset.values).x).length;
    if (!step) return hide();
    stop = (stop + step + count) % count;
    point(frame, frame.getBoundingClientRect().top + 60);
  };
  document.body.append(tip);
}
