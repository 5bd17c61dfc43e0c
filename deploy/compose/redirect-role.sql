-- Each migration grants this role the privileges that the redirect tier needs.
\getenv password REDIRECT_PASSWORD
CREATE ROLE shortener_redirect LOGIN PASSWORD :'password';
