// Keeping a chart's words apart, and its dots round, at any width.

const percent = (pixels, whole) => `${(100 * pixels) / whole}%`;

const NUDGES = [0, 8, 16, 28]
  .flatMap((x) => [0, -4, 4, -8, 8, -13, 13, -19, 19, -26, 26, -36, 36].map((y) => [x, y]))
  .sort((one, other) => Math.hypot(...one) - Math.hypot(...other));

function overlap(one, other, gap = 0) {
  return one.left < other.right + gap && other.left < one.right + gap && one.top + 2 < other.bottom && other.top + 2 < one.bottom;
}

// Show every tick's label, or every second, or third, as room allows.
function thinTicks(labels) {
  for (const label of labels) label.style.visibility = "";
  const boxes = labels.map((label) => label.getBoundingClientRect());
  let step = 1;
  while (boxes.some((box, k) => k % step === 0 && boxes[k + step] && overlap(box, boxes[k + step], 6))) step++;
  labels.forEach((label, k) => (label.style.visibility = k % step ? "hidden" : ""));
}

function textBox(label) {
  const boxes = [...label.querySelectorAll("text")].map((text) => text.getBoundingClientRect());
  const [left, right] = [Math.min(...boxes.map((box) => box.left)), Math.max(...boxes.map((box) => box.right))];
  return new DOMRect(left, boxes[0].top, right - left, boxes.at(-1).bottom - boxes[0].top);
}

// Labels in the margin stand as near to their lines' ends as they can. Those that touch form a stack.
function stackLabels(labels, height) {
  const wanted = (label) => label.querySelector("line").y1.baseVal.value;
  const stacks = [];
  for (const label of labels.sort((one, other) => wanted(one) - wanted(other))) {
    const size = textBox(label).height;
    let stack = { members: [[label, size]], size, sum: wanted(label) - size / 2 };
    const topOf = ({ members, size, sum }) => Math.min(Math.max(sum / members.length, -6), height + 6 - size);
    while (stacks.length && stacks.at(-1).top + stacks.at(-1).size > topOf(stack)) {
      const above = stacks.pop();
      const sum = above.sum + stack.sum - stack.members.length * above.size;
      stack = { members: [...above.members, ...stack.members], size: above.size + stack.size, sum };
    }
    stacks.push({ ...stack, top: topOf(stack) });
  }
  for (let { members, top } of stacks) {
    for (const [label, size] of members) {
      label.querySelector("svg").setAttribute("y", percent(top + size / 2, height));
      label.querySelector("line").setAttribute("y2", percent(top + size / 2, height));
      top += size;
    }
  }
}

// Other labels move, by as little as will do, off those already placed and back inside the plot.
function nudgeLabels(labels, placed, frame) {
  for (const label of labels) {
    label.removeAttribute("transform");
    const box = textBox(label);
    const inwards = label.dataset.line ? Math.max(frame.left - box.left, 0) : 0;
    const moved = ([x, y]) => new DOMRect(box.x + inwards + x, box.y + y, box.width, box.height);
    const [x, y] = NUDGES.find((each) => !placed.some((other) => overlap(moved(each), other, 4))) ?? [0, 0];
    label.setAttribute("transform", `translate(${inwards + x} ${y})`);
    placed.push(moved([x, y]));
  }
}

function arrange(plot) {
  const frame = plot.getBoundingClientRect();
  const drawn = plot.querySelector(".marks").viewBox.baseVal;
  const [wider, taller] = [frame.width / drawn.width, frame.height / drawn.height];
  const dot = Math.min(Math.max(Math.sqrt(wider * taller), 0.9), 1.4);
  plot.style.setProperty("--dot-x", dot / wider);
  plot.style.setProperty("--dot-y", dot / taller);
  for (const side of [".across", ".down:not(.rows)"]) thinTicks([...plot.querySelectorAll(`${side} text`)]);
  const margin = [...plot.querySelectorAll(".label:has(line)")].filter((label) => textBox(label).height);
  stackLabels(margin, frame.height);
  nudgeLabels(plot.querySelectorAll(".label:not(:has(line))"), margin.map(textBox), frame);
}
