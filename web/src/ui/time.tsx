import { useEffect, useState, type ReactNode } from "react";
import { formatDuration, formatTime } from "../format";

/** `value`, once it has stopped changing for `milliseconds`. */
export function useSettled<Value>(value: Value, milliseconds: number): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}

/** As in "4 min ago" or "in 2 h", with the exact time on hover. */
export function Ago({ time }: { time: string }): ReactNode {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 10_000);
    return () => clearInterval(timer);
  }, []);
  const seconds = (now - Date.parse(time)) / 1000;
  const amount = formatDuration(Math.abs(seconds)).split(" ", 2).join(" ");
  const words = seconds > 0 ? `${amount} ago` : `in ${amount}`;
  return (
    <time dateTime={time} title={formatTime(time)}>
      {Math.abs(seconds) < 15 ? "just now" : words}
    </time>
  );
}
