import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Box } from "../scene/layout";

const largestFit = 1.15;

/** Fits a box into an SVG element until the user pans or zooms, and again when the key changes. */
export function useViewport(box: Box, key: string) {
  const ref = useRef<SVGSVGElement>(null);
  const [size, setSize] = useState({ width: 1000, height: 600 });
  const [moved, setMoved] = useState<{ key: string; x: number; y: number; scale: number }>();
  const dragged = useRef(0);
  useLayoutEffect(() => {
    const measure = () => ref.current && setSize({ width: ref.current.clientWidth, height: ref.current.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(ref.current!);
    measure();
    return () => observer.disconnect();
  }, []);

  const fit = Math.min(largestFit, size.width / box.width, size.height / box.height);
  const fitted = { key, scale: fit, x: size.width / 2 - (box.x + box.width / 2) * fit, y: size.height / 2 - (box.y + box.height / 2) * fit };
  const view = moved?.key === key ? moved : fitted;
  const change = (next: (old: typeof view) => typeof view) => setMoved((old) => next(old?.key === key ? old : fitted));
  const pan = (dx: number, dy: number) => change((old) => ({ ...old, x: old.x + dx, y: old.y + dy }));
  const zoom = (factor: number, x = size.width / 2, y = size.height / 2) =>
    change((old) => {
      const scale = Math.min(3, Math.max(fit / 2, old.scale * factor));
      return { key, scale, x: x - ((x - old.x) * scale) / old.scale, y: y - ((y - old.y) * scale) / old.scale };
    });
  const reset = () => setMoved(undefined);
  const keys: Record<string, () => void> = {
    ArrowLeft: () => pan(60, 0), ArrowRight: () => pan(-60, 0), ArrowUp: () => pan(0, 60), ArrowDown: () => pan(0, -60),
    "+": () => zoom(1.25), "=": () => zoom(1.25), "-": () => zoom(0.8), "0": reset,
  };

  const handlers = {
    onWheel(event: WheelEvent) {
      event.preventDefault();
      const { left, top } = ref.current!.getBoundingClientRect();
      zoom(Math.exp(-event.deltaY / 500), event.clientX - left, event.clientY - top);
    },
    onPointerDown: () => (dragged.current = 0),
    onPointerMove(event: PointerEvent) {
      if (event.buttons === 1 && (dragged.current += Math.hypot(event.movementX, event.movementY)) > 4) pan(event.movementX, event.movementY);
    },
    onClickCapture: (event: MouseEvent) => dragged.current > 4 && event.stopPropagation(),
    onKeyDown: (event: KeyboardEvent) => event.ctrlKey || event.metaKey || keys[event.key]?.(),
  };
  return { ref, handlers, zoom, reset, transform: `translate(${view.x} ${view.y}) scale(${view.scale})` };
}
