import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

interface Props extends ComponentProps<"button"> {
  look?: "plain" | "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  busy?: boolean;
}

/** One that is busy or disabled ignores presses, but keeps the keyboard's focus. */
export function Button(props: Props): ReactNode {
  const { look = "plain", icon, label, busy, disabled, className = "", ...others } = props;
  const { children, onClick, ...rest } = others;
  const Icon = busy ? LoaderCircle : icon;
  return (
    <button
      type="button"
      className={`button ${look} ${children ? "" : "icon-only"} ${className}`}
      aria-label={label}
      title={label}
      aria-busy={busy}
      aria-disabled={disabled}
      onClick={busy || disabled ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {Icon && <Icon className={busy ? "spinning" : undefined} />}
      {children}
    </button>
  );
}
