import * as Radix from "@radix-ui/react-dropdown-menu";
import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

export function Menu({ trigger, children }: { trigger: ReactElement; children: ReactNode }) {
  return (
    <Radix.Root modal={false}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          align="end"
          sideOffset={6}
          collisionPadding={12}
          className="floating w-64 p-1"
        >
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

interface ItemProps {
  icon: LucideIcon;
  /** Why it cannot be chosen. */
  refusal?: string;
  onSelect: () => void;
  children: ReactNode;
}

export function MenuItem({ icon: Icon, refusal, onSelect, children }: ItemProps) {
  return (
    <Radix.Item
      disabled={Boolean(refusal)}
      onSelect={onSelect}
      className="flex cursor-pointer gap-2.5 rounded-md px-2 py-1.5 outline-none data-disabled:cursor-not-allowed data-disabled:text-faint data-highlighted:bg-hover"
    >
      <Icon className="mt-0.5 text-faint" />
      <span>
        {children}
        {refusal && <span className="block text-xs">{refusal}</span>}
      </span>
    </Radix.Item>
  );
}
