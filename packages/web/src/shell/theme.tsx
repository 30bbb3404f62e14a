import { Monitor, Moon, Sun } from "lucide-react";
import { useState } from "react";
import { IconButton } from "../ui/controls.tsx";

const THEME_KEY = "passmill.theme";
const THEMES = [
  { name: "system", icon: Monitor, scheme: "light dark" },
  { name: "dark", icon: Moon, scheme: "dark" },
  { name: "light", icon: Sun, scheme: "light" },
];

function applyTheme() {
  const theme = THEMES.find(({ name }) => name === localStorage.getItem(THEME_KEY)) ?? THEMES[0];
  document.documentElement.style.colorScheme = theme.scheme;
  return theme;
}

// Before anything is drawn, and so for the token's form too.
applyTheme();

export function ThemeButton() {
  const [theme, setTheme] = useState(applyTheme);
  const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
  const change = (): void => {
    localStorage.setItem(THEME_KEY, next.name);
    setTheme(applyTheme());
  };
  return <IconButton icon={theme.icon} label={`Theme: ${theme.name}. Switch to ${next.name}`} onClick={change} />;
}
