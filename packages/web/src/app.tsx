import "./styles/base.css";
import { createRoot } from "react-dom/client";

createRoot(document.body).render(<a href="docs">The REST API</a>);
