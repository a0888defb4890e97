//! One row of a table of routes. Routers are built only from such rows, so a test can list every
//! route that is served.

use crate::app::App;
use crate::{cors, response};
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{self, MethodRouter};
use axum::{Router, middleware};

/// A path, with a handler for each of its methods.
pub struct Route {
    path: &'static str,
    methods: Vec<Method>,
    handlers: MethodRouter<App>,
}

impl Route {
    pub fn get<T: 'static>(path: &'static str, handler: impl Handler<T, App>) -> Self {
        Self {
            path,
            methods: vec![Method::GET],
            handlers: routing::get(handler),
        }
    }

    pub fn post<T: 'static>(path: &'static str, handler: impl Handler<T, App>) -> Self {
        Self {
            path,
            methods: vec![Method::POST],
            handlers: routing::post(handler),
        }
    }

    pub fn and_post<T: 'static>(mut self, handler: impl Handler<T, App>) -> Self {
        self.methods.push(Method::POST);
        self.handlers = self.handlers.post(handler);
        self
    }

    /// Replaces the empty 405 that answers the methods which this route lacks.
    pub fn on_wrong_method<T: 'static>(mut self, handler: impl Handler<T, App>) -> Self {
        self.handlers = self.handlers.fallback(handler);
        self
    }

    /// The path, with its parameters in braces.
    pub fn path(&self) -> &'static str {
        self.path
    }

    pub fn methods(&self) -> &[Method] {
        &self.methods
    }
}

impl App {
    /// The router that serves `routes`, and no others.
    pub fn router(self, routes: Vec<Route>) -> Router {
        let mut router = Router::new();
        for route in routes {
            router = router.route(route.path, route.handlers);
        }
        let cors = middleware::from_fn_with_state(self.site.clone(), cors::allow_origins);
        router
            .fallback(response::no_route)
            .layer(cors)
            .with_state(self)
    }
}
