//! Turning the web gateway on and off.

use super::{Call, Caller};
use crate::config::web::WebSettings;
use crate::engine::launch::{ClientProcess, Origin};
use crate::engine::{Error, GatewayStatus, Health, Result};

type WebStatus = GatewayStatus<WebSettings>;

impl Caller {
    /// Without `settings`, a gateway that is on starts again with its own.
    pub async fn start_web(
        &self,
        settings: Option<WebSettings>,
        client: ClientProcess,
    ) -> Result<Option<WebStatus>> {
        let permit = self.as_run_by(&client).await?.permit(Call::StartWeb)?;
        self.engine.shutdown.check()?;
        let engine = self.engine.clone();
        self.carry_out(permit, None, async move {
            let origin = Origin::of(client, &engine.settings.catalog());
            let settings = settings.or_else(|| engine.web.settings()).unwrap_or_default();
            settings.check().map_err(|error| Error::Invalid(error.to_string()))?;
            engine.web.start(settings, origin).await?;
            engine.flush().await;
            Ok(engine.web.status())
        })
        .await
    }

    pub async fn stop_web(&self) -> Result<()> {
        let permit = self.permit(Call::StopWeb)?;
        let gateway = self.engine.web.clone();
        self.carry_out(permit, None, async move { gateway.stop().await }).await
    }

    /// `None` while it is off.
    pub fn web_status(&self) -> Result<Option<WebStatus>> {
        self.permit(Call::GetWeb)?;
        Ok(self.engine.web.status())
    }

    pub fn report_web(&self, health: Health) -> Result<()> {
        self.permit(Call::ReportWeb)?;
        self.engine.web.report(health);
        Ok(())
    }
}
