add_trace_layer(advice trace_heat)
embed_page_files(pheat heat_page_css ${PAGE_STYLE} cli/pheat/advice/heat.css)
embed_page_files(pheat heat_page_js ${PAGE_SHELL} cli/pheat/advice/heat.js)
